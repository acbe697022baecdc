/** The hook command: a shell script, since starting Node would cost the agent several times as much. */
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { FAULT_ORIGINS, hookDenial } from "../policy/wire.ts";
import { SEAL } from "./files/seal.ts";
import {
  attributesHeader,
  baseUrl,
  type GateSettings,
  HOOK_SCRIPT,
  isLoopback,
  type Link,
  POST_TIMEOUT_SECONDS,
  REPOSITORY_ATTRIBUTE,
} from "./link.ts";
import { faultRefusal, MISSING_SCRIPT_REFUSAL } from "./refusals.ts";
import { commandLine, quoted } from "./shell.ts";

/** A `command` handler, in the form that Codex and Claude Code share. */
export interface CommandHandler {
  readonly type: "command";
  readonly command: string;
  /** In seconds. */
  readonly timeout: number;
}

export const CURL_CONFIG = "curl.conf";

export const GATED_EVENT = "PreToolUse";

/** The script gives up first, and so the agent has no timeout to report, or to let a call through on. */
const MODES = new Map([
  ["SessionStart", { mode: "open", timeout: 15 }],
  [GATED_EVENT, { mode: "gate", timeout: 60 }],
]);

/**
 * The script ends by exiting, so what follows it runs only if it is gone or cut short. That reads the payload and
 * prints the refusal, if it was given one. It is an argument because the agent may use any shell for the command.
 */
const LOADER = 'set +eu; exec 2>/dev/null; command . "$0"; cat >/dev/null; printf %s "$2"';

const denial = (reason: string): string => JSON.stringify(hookDenial(reason));

export const failsClosed = (event: string, gate: GateSettings | undefined): boolean =>
  event === GATED_EVENT && gate?.onFault === "block";

function handlerOf(event: string, words: (mode: string) => string[]): CommandHandler {
  const { mode, timeout } = MODES.get(event) ?? { mode: "post", timeout: POST_TIMEOUT_SECONDS + 1 };
  return { type: "command", command: commandLine(words(mode)), timeout };
}

export function commandHandler(
  folder: string,
  event: string,
  gate: GateSettings | undefined,
): CommandHandler {
  const refusal = failsClosed(event, gate) ? [denial(MISSING_SCRIPT_REFUSAL)] : [];
  return handlerOf(event, (mode) => ["/bin/sh", "-c", LOADER, join(folder, HOOK_SCRIPT), mode, ...refusal]);
}

/** What 0.1.0 wrote into Codex's files. */
export function bareHandler(folder: string, event: string): CommandHandler {
  const shell = existsSync("/bin/bash") ? ["/bin/bash", "-p"] : ["/bin/sh"];
  return handlerOf(event, (mode) => [...shell, join(folder, HOOK_SCRIPT), mode]);
}

/** A shell function that prints the refusal for a fault of the origin that it is given. */
function refusalFunction(link: Link, agent: string): string {
  const cases = FAULT_ORIGINS.map(
    (origin) => `${origin}) printf %s ${quoted(denial(faultRefusal(origin, link, agent)))} ;;`,
  );
  return ["refusal() {", "  case $1 in", ...cases.map((line) => `    ${line}`), "  esac", "}"].join("\n");
}

export function hookScript(link: Link, folder: string, agent: string): string {
  const variables = {
    folder,
    notes: link.notes ?? folder,
    attributes: attributesHeader(link.attributes).slice(1, -1),
    repository_key: link.repository ? REPOSITORY_ATTRIBUTE : "",
    socket: link.socket ?? "",
    on_fault: link.gate?.onFault ?? "",
    gate_seconds: String(link.gate?.timeoutSeconds ?? POST_TIMEOUT_SECONDS),
  };
  return [
    `# ${SEAL}`,
    ...Object.entries(variables).map(([name, value]) => `${name}=${quoted(value)}`),
    `start_gateway() { ${commandLine(link.start ?? ["false"])}; }`,
    refusalFunction(link, agent),
    "",
    ...["gate.sh", "hook.sh"].map((name) =>
      readFileSync(new URL(`../../src/wiring/${name}`, import.meta.url), "utf8"),
    ),
  ].join("\n");
}

export function curlConfig(link: Link, agent: string): string {
  const option = (name: string, value: string): string =>
    `${name} = "${value.replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n")}"`;
  return [
    `# ${SEAL}`,
    "silent",
    "globoff",
    option("url", `${baseUrl(link)}/hooks/${agent}`),
    // The script gives a shorter path, but whatever else reads this file must not reach a port either.
    ...(link.socket === undefined ? [] : [option("unix-socket", link.socket)]),
    option("max-time", `${POST_TIMEOUT_SECONDS}`),
    option("header", "content-type: application/json"),
    // Without this, curl asks for leave before it sends a large body.
    option("header", "expect:"),
    ...(link.token === undefined ? [] : [option("header", `x-turnscope-token: ${link.token}`)]),
    ...(isLoopback(baseUrl(link)) ? [option("noproxy", "*")] : []),
    "",
  ].join("\n");
}
