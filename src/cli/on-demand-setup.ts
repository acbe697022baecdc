/** The settings of the gateway that hooks start. All installed agents of one state directory share it. */
import { accessSync, constants, existsSync, statSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { messageOf } from "../core/diagnostics.ts";
import { endpointOf } from "../exporters/otel/settings.ts";
import { otlpOptionsOf } from "../outputs/otlp-output.ts";
import { readPrices } from "../pricing/file.ts";
import { lockHolder } from "../state/lock.ts";
import { type OnDemandSettings, onDemandPaths } from "../wiring/on-demand.ts";
import { EXIT, Failure } from "./exit.ts";
import { GATEWAY_FLAGS, type WiringFlags } from "./flags/wiring.ts";

const FOR_OUTPUTS = /^(?:OTEL_.*|NODE_EXTRA_CA_CERTS)$/;
const FOR_HOMES =
  /^(?:HOME|XDG_(?:CONFIG|STATE)_HOME|PI_CODING_AGENT_(?:SESSION_)?DIR|CODEX_HOME|CLAUDE_CONFIG_DIR|TURNSCOPE_(?:STATE|TOKEN))$/;
const STOP_PATIENCE_MS = 10_000;

export function startCommand(state: string): string[] {
  return [process.execPath, fileURLToPath(new URL("./on-demand-launch.js", import.meta.url)), state];
}

function variables(env: NodeJS.ProcessEnv, names: RegExp): Record<string, string> {
  const entries = Object.entries(env).filter(([name, value]) => value && names.test(name));
  return Object.fromEntries(entries.sort()) as Record<string, string>;
}

interface Situation {
  readonly earlier?: OnDemandSettings;
  readonly namesOutputs: boolean;
}

/** An install that names no output keeps those of the one before. */
export function nextSettings(
  flags: WiringFlags & { readonly port?: number | false },
  { earlier, namesOutputs }: Situation,
): Omit<OnDemandSettings, "format"> {
  const keeps = earlier !== undefined && !namesOutputs;
  return {
    extraPort: (flags.port ?? earlier?.extraPort) || undefined,
    prices: flags.prices === undefined ? earlier?.prices : readPrices(flags.prices),
    flags: keeps ? earlier.flags : storedFlags(flags, earlier?.flags),
    env: {
      ...variables({ ...earlier?.env, ...process.env }, FOR_HOMES),
      ...variables(keeps ? earlier.env : process.env, FOR_OUTPUTS),
    },
  };
}

/** Checked now, since the gateway will start where nobody sees it fail. */
function storedFlags(flags: WiringFlags, earlier: OnDemandSettings["flags"] = {}): OnDemandSettings["flags"] {
  try {
    if (flags.otlp !== undefined) endpointOf(otlpOptionsOf(flags.otlp, flags));
  } catch (error) {
    throw new Failure(`--otlp: ${messageOf(error)}`, EXIT.unusable);
  }
  return {
    ...Object.fromEntries(GATEWAY_FLAGS.map((name) => [name, flags[name]])),
    atof: flags.atof && writableFile(flags.atof),
    html: flags.html && writableFile(flags.html),
    // What keeps data out stays in force until it is taken back in so many words.
    content: flags.content ?? (earlier.content === false ? false : undefined),
    mask: flags.mask?.map((pattern) => pattern.source) ?? earlier.mask,
  };
}

function writableFile(given: string): string {
  if (given === "-")
    throw new Failure("an installed gateway has no standard output; name a file", EXIT.unusable);
  const path = resolve(given);
  try {
    if (statSync(path, { throwIfNoEntry: false })?.isDirectory()) throw new Error("it is a folder");
    accessSync(existsSync(path) ? path : dirname(path), constants.W_OK);
  } catch (error) {
    throw new Failure(`cannot write ${given}: ${messageOf(error)}`, EXIT.unusable);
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
    if (Date.now() > deadline)
      throw new Failure(`the gateway did not stop; end it with: kill ${pid}`, EXIT.failed);
    await sleep(25);
  }
}
