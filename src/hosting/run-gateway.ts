/** Where a `run` posts: to a private gateway of its own, or to someone else's. */

import { randomBytes } from "node:crypto";
import { existsSync, readFileSync, rmSync, statSync } from "node:fs";
import type { Server } from "node:net";
import { join, resolve } from "node:path";
import { GATEWAY_FLAGS, type WiringFlags } from "../cli/flags/wiring.ts";
import { Summary } from "../cli/ui/summary.ts";
import { counted, printable } from "../cli/ui/terminal.ts";
import type { Upstreams } from "../gateway/proxy/upstreams.ts";
import type { Policy } from "../policy/types.ts";
import { privateDirectory } from "../state/directory.ts";
import { createFileSync, replaceFileSync } from "../state/private-file.ts";
import { type Link, socketAddress } from "../wiring/link.ts";
import { lastRunPath } from "../wiring/on-demand.ts";
import { probeGateway } from "../wiring/probe.ts";
import { remoteToken, warningsAbout } from "../wiring/remote.ts";
import { startGateway } from "./local-gateway.ts";
import type { RunSlot } from "./run-slot.ts";

export interface RunGateway {
  readonly link: Pick<Link, "url" | "socket" | "token">;
  /** The listener of the model proxy, which agents can reach only by a port. */
  readonly port?: Server;
  /** Flushes, and gives what to tell the user. Nothing is said earlier, since the agent owns the terminal. */
  close(): Promise<string>;
}

export interface RunPlace {
  readonly agent: string;
  readonly state: string;
  readonly slot: RunSlot;
  readonly policy?: Policy;
  readonly proxy?: Upstreams;
}

const FLUSH_MS = 3000;
const lines = (texts: readonly string[]): string => texts.map((text) => `${printable(text)}\n`).join("");

export async function privateGateway(
  given: WiringFlags,
  { agent, state, slot, policy, proxy }: RunPlace,
): Promise<RunGateway> {
  const outputs = Object.fromEntries(GATEWAY_FLAGS.map((name) => [name, String(given[name])]));
  const ownState = slot.gatewayState({ ...outputs, atof: given.atof && resolve(given.atof) });
  const hasOutput = (given.atof ?? given.otlp ?? given.html) !== undefined;
  // The attributes travel with the hooks, so that they cannot reach the sessions of an earlier run.
  const flags = {
    ...given,
    attr: undefined,
    atof: hasOutput ? given.atof : defaultTrace(state, ownState, agent),
  };
  const summary = new Summary(flags);
  const local = await startGateway(
    flags,
    { socket: slot.socket, port: proxy && 0 },
    {
      state: ownState,
      policy,
      proxy,
      token: randomBytes(32).toString("hex"),
      sharedCounters: join(state, "sessions"),
      exporters: [summary.exporter],
      onDiagnostic: (diagnostic) => summary.add(diagnostic),
    },
  ).catch((error: unknown) => {
    if (!existsSync(join(ownState, "journal"))) rmSync(ownState, { recursive: true });
    throw error;
  });

  async function close(): Promise<string> {
    await local.close({ timeoutMs: FLUSH_MS });
    const stats = local.gateway.stats();
    const { undeliveredSpans, droppedExports, hooks } = stats;
    // The state directory may have been deleted meanwhile.
    if (hooks > 0 && existsSync(ownState)) replaceFileSync(lastRunPath(state, agent), "");
    if (undeliveredSpans + droppedExports === 0) rmSync(ownState, { recursive: true, force: true });
    const isUnused = !hasOutput && statSync(flags.atof as string, { throwIfNoEntry: false })?.size === 0;
    if (isUnused) rmSync(flags.atof as string);

    const waiting = `${counted(undeliveredSpans, "span")} did not reach the collector; the next run with these outputs sends them`;
    const problem = summary.exportFailure() ?? (undeliveredSpans > 0 ? waiting : undefined);
    const files = {
      atof: isUnused ? undefined : local.gateway.atof,
      html: flags.html && resolve(flags.html),
    };
    if (flags.json) {
      const report = { ...JSON.parse(summary.render(stats, problem).result ?? "{}"), ...files };
      return `${JSON.stringify({ ...report, undelivered_spans: undeliveredSpans })}\n`;
    }
    const notes = [
      files.atof && `ATOF: ${files.atof}`,
      files.html && `Page: ${files.html}`,
      flags.otlp && `Spans: ${new URL(flags.otlp).origin}`,
    ].filter((note) => typeof note === "string");
    if (hooks === 0)
      notes.push(`No hook came from ${agent}. If it did start a session, try turnscope doctor.`);
    return (
      summary.render(stats, undefined).notes +
      lines([...(flags.quiet ? [] : notes), ...(problem ? [`turnscope: ${problem}`] : [])])
    );
  }
  const { url, port } = local.listeners;
  return {
    link: { ...socketAddress(slot.socket), ...(url && { url }), token: local.gateway.token },
    port,
    close,
  };
}

/** The name is noted, so that after a crash the next run completes the same file. */
function defaultTrace(state: string, ownState: string, agent: string): string {
  const note = join(ownState, "trace");
  const time = new Date().toISOString().replace(/[-:]|\.\d+/g, "");
  createFileSync(note, join(privateDirectory(state, "traces"), `${time}-${agent}-${process.pid}.atof.jsonl`));
  return readFileSync(note, "utf8");
}

export function sharedGateway(url: string, flags: WiringFlags, state: string): RunGateway {
  const token = remoteToken(url, state);
  // It is asked while the agent starts, and so costs no time.
  const probed = probeGateway({ url, token });
  async function close(): Promise<string> {
    const { is } = await probed;
    const error =
      is === "up" ? undefined : `the gateway at ${url} ${TROUBLES[is]}, so this run was not traced`;
    if (flags.json) return `${JSON.stringify({ ok: !error, error, gateway: url })}\n`;
    const warnings = warningsAbout({ url, token }).map((warning) => `warning: ${warning}`);
    if (error) return lines([...warnings, `turnscope: ${error}`]);
    return lines(flags.quiet ? warnings : [...warnings, `Hooks went to ${url}`]);
  }
  return { link: { url, token }, close };
}

const TROUBLES = { down: "did not answer", foreign: "is not Turnscope", refusing: "refused the token" };
