/** The settings of the gateway that hooks start. All installed agents of one state directory share it. */

import { accessSync, constants, existsSync, statSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { OutputFlags } from "../../cli/flags/output.ts";
import type { Change, Link } from "../../core/agent/wiring.ts";
import { messageOf } from "../../core/diagnostics.ts";
import { InputError } from "../../core/input-error.ts";
import { packageFile } from "../../core/package-files.ts";
import { endpointOf } from "../../exporters/otel/settings.ts";
import { otlpOptionsOf } from "../../outputs/otlp-output.ts";
import type { PolicyFile } from "../../policy/file/schema.ts";
import { readPrices } from "../../pricing/file.ts";
import { lockHolder } from "../../state/lock.ts";
import { readIfPresent } from "../../state/private-file.ts";
import { socketPath } from "../../state/socket.ts";
import { storedToken, tokenPath } from "../../state/token.ts";
import { readText } from "../files/changes.ts";
import type { WiredAgent } from "../installation.ts";
import { socketAddress } from "../link.ts";
import { type OnDemandSettings, onDemandPaths, onDemandText, readOnDemand } from "../on-demand.ts";
import { tokenFromEnvironment } from "../remote.ts";

const FOR_OUTPUTS = /^(?:OTEL_.*|NODE_EXTRA_CA_CERTS)$/;
const FOR_HOMES = ["HOME", "XDG_CONFIG_HOME", "XDG_STATE_HOME", "TURNSCOPE_STATE", "TURNSCOPE_TOKEN"];
const STOP_PATIENCE_MS = 10_000;

export interface GatewayRequest {
  /** Without any, those of the install before are kept. */
  readonly outputs?: Partial<OutputFlags>;
  /** `false` closes the port, or lifts the policy. */
  readonly port?: number | false;
  readonly policy?: PolicyFile | false;
  readonly prices?: string;
  readonly dryRun?: boolean;
}

/** Where the agents will post, and what it takes to have a gateway there. */
export interface Target {
  readonly link: Link;
  readonly policy?: PolicyFile;
  readonly changes: readonly Change[];
  readonly results: readonly string[];
  readonly warnings: readonly string[];
}

export function startCommand(state: string): string[] {
  return [process.execPath, packageFile("dist/cli/on-demand-launch.js"), state];
}

export function localTarget(state: string, request: GatewayRequest, agents: readonly WiredAgent[]): Target {
  const named = tokenFromEnvironment();
  const settings = nextSettings(readOnDemand(state), request, agents);
  const { extraPort, policy } = settings;
  const token =
    named ??
    settings.env.TURNSCOPE_TOKEN ??
    (request.dryRun ? readIfPresent(tokenPath(state))?.trim() : storedToken(state));
  const path = onDemandPaths(state).settings;
  const change = { path, before: readText(path), after: onDemandText(settings), mode: 0o600 };
  const running = runningGateway(state);
  return {
    link: { ...socketAddress(socketPath(state)), token, start: startCommand(state), notes: state },
    policy,
    changes: change.before === change.after ? [] : [change],
    results: [
      `The gateway starts with the first session, and ${outputsOf(settings.flags, state)}.`,
      extraPort && `It also listens on http://127.0.0.1:${extraPort}.`,
      policy &&
        "It judges their tool calls by a copy of the policy. After editing the file, install with --policy again.",
    ].filter((line) => typeof line === "string"),
    warnings:
      running && !running.isOnDemand
        ? [`Process ${running.pid} already serves ${state}. While it runs, its own outputs apply.`]
        : [],
  };
}

function outputsOf({ atof, html, otlp }: OnDemandSettings["flags"], state: string): string {
  const places = [atof, html, otlp && new URL(otlp).origin].filter(Boolean);
  return `writes every installed agent's traces to ${places.join(" and ") || join(state, "traces")}`;
}

function variables(env: NodeJS.ProcessEnv, isWanted: (name: string) => boolean): Record<string, string> {
  const entries = Object.entries(env).filter(([name, value]) => value && isWanted(name));
  return Object.fromEntries(entries.sort()) as Record<string, string>;
}

function nextSettings(
  earlier: OnDemandSettings | undefined,
  { outputs, port, prices, policy }: GatewayRequest,
  agents: readonly WiredAgent[],
): Omit<OnDemandSettings, "format"> {
  const kept = outputs ? undefined : earlier;
  const homes = agents.flatMap(({ home, wiring }) => [home?.variable, ...(wiring.sessionVariables ?? [])]);
  return {
    extraPort: (port ?? earlier?.extraPort) || undefined,
    prices: prices === undefined ? earlier?.prices : readPrices(prices),
    flags: kept?.flags ?? storedFlags({ tracePer: "run", ...outputs }, earlier?.flags),
    env: {
      ...variables({ ...earlier?.env, ...process.env }, (name) => [...FOR_HOMES, ...homes].includes(name)),
      ...variables(kept?.env ?? process.env, (name) => FOR_OUTPUTS.test(name)),
    },
    policy: (policy ?? earlier?.policy) || undefined,
  };
}

/** Checked now, since the gateway will start where nobody sees it fail. */
function storedFlags(flags: OutputFlags, earlier: OnDemandSettings["flags"] = {}): OnDemandSettings["flags"] {
  try {
    if (flags.otlp !== undefined) endpointOf(otlpOptionsOf(flags.otlp, flags));
  } catch (error) {
    throw new InputError(`--otlp: ${messageOf(error)}`);
  }
  return {
    ...flags,
    atof: flags.atof && writableFile(flags.atof),
    html: flags.html && writableFile(flags.html),
    // What keeps data out stays in force until it is taken back in so many words.
    content: flags.content ?? (earlier.content === false ? false : undefined),
    mask: flags.mask?.map((pattern) => pattern.source) ?? earlier.mask,
  };
}

function writableFile(given: string): string {
  if (given === "-") throw new InputError("an installed gateway has no standard output; name a file");
  const path = resolve(given);
  try {
    if (statSync(path, { throwIfNoEntry: false })?.isDirectory()) throw new Error("it is a folder");
    accessSync(existsSync(path) ? path : dirname(path), constants.W_OK);
  } catch (error) {
    throw new InputError(`cannot write ${given}: ${messageOf(error)}`);
  }
  return path;
}

/** The process that holds the state directory, and whether a hook started it. */
export function runningGateway(state: string): { pid: number; isOnDemand: boolean } | undefined {
  const pid = lockHolder(state);
  return pid === undefined ? undefined : { pid, isOnDemand: existsSync(onDemandPaths(state).pid + pid) };
}

/** It notices by itself that its settings have changed. No hook may reach it once we have reported success. */
export async function awaitStop(state: string, pid: number): Promise<void> {
  const deadline = Date.now() + STOP_PATIENCE_MS;
  while (lockHolder(state) === pid) {
    if (Date.now() > deadline) throw new Error(`the gateway did not stop; end it with: kill ${pid}`);
    await sleep(25);
  }
}
