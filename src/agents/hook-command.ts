/** The hook command: a shell script, since starting Node would cost the agent several times as much. */
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { FAULT_ORIGINS, faultReason, hookDenial } from "../policy/wire.ts";
import { SEAL } from "./files/seal.ts";
import {
  attributesHeader,
  HOOK_SCRIPT,
  headersOf,
  hookUrl,
  isLoopback,
  type Link,
  POST_TIMEOUT_SECONDS,
  REPOSITORY_ATTRIBUTE,
} from "./link.ts";
import { commandLine, quoted } from "./shell.ts";

/** A `command` handler, in the form that Codex and Claude Code share. */
export interface CommandHandler {
  readonly type: "command";
  readonly command: string;
  /** In seconds. */
  readonly timeout: number;
}

/** With `-p`, bash reads no start-up file and takes no options or functions from the environment. */
export const SHELL: readonly string[] = existsSync("/bin/bash") ? ["/bin/bash", "-p"] : ["/bin/sh"];

export const CURL_CONFIG = "curl.conf";

export const GATED_EVENT = "PreToolUse";

/** The script gives up first, and so the agent has no timeout to report, or to let a call through on. */
const MODES = new Map([
  ["SessionStart", { mode: "open", timeout: 15 }],
  [GATED_EVENT, { mode: "gate", timeout: 60 }],
]);

export function commandHandler(folder: string, event: string): CommandHandler {
  const { mode, timeout } = MODES.get(event) ?? { mode: "post", timeout: POST_TIMEOUT_SECONDS + 1 };
  return { type: "command", command: commandLine([...SHELL, join(folder, HOOK_SCRIPT), mode]), timeout };
}

/** A shell function that prints the refusal for a fault of the origin that it is given. */
function refusalFunction(): string {
  const cases = FAULT_ORIGINS.map(
    (origin) => `${origin}) printf %s ${quoted(JSON.stringify(hookDenial(faultReason(origin))))} ;;`,
  );
  return ["refusal() {", "  case $1 in", ...cases.map((line) => `    ${line}`), "  esac", "}"].join("\n");
}

/** What bash needs to post without curl, which it can do only over plain http. */
function directRoute(link: Link, agent: string): { socket: string; request_head: string } {
  const { protocol, hostname, host, port, pathname } = new URL(hookUrl(link, agent));
  if (link.shared || protocol !== "http:") return { socket: "", request_head: "" };
  const headers = { host, connection: "close", "content-type": "application/json", ...headersOf(link) };
  const lines = Object.entries(headers).map(([name, value]) => `${name}: ${value}`);
  return {
    socket: `/dev/tcp/${hostname}/${port || 80}`,
    request_head: [`POST ${pathname} HTTP/1.1`, ...lines].join("\r\n"),
  };
}

export function hookScript(link: Link, folder: string, agent: string): string {
  const variables = {
    folder,
    notes: link.notes ?? folder,
    attributes: attributesHeader(link.attributes).slice(1, -1),
    repository_key: link.repository ? REPOSITORY_ATTRIBUTE : "",
    ...directRoute(link, agent),
    on_fault: link.gate?.onFault ?? "",
    gate_seconds: String(link.gate?.timeoutSeconds ?? POST_TIMEOUT_SECONDS),
  };
  return [
    `# ${SEAL}`,
    ...Object.entries(variables).map(([name, value]) => `${name}=${quoted(value)}`),
    `start_gateway() { ${commandLine(link.start ?? ["false"])}; }`,
    refusalFunction(),
    "",
    ...["gate.sh", "hook.sh"].map((name) =>
      readFileSync(new URL(`../../src/agents/${name}`, import.meta.url), "utf8"),
    ),
  ].join("\n");
}

export function curlConfig(link: Link, agent: string): string {
  const option = (name: string, value: string): string => `${name} = "${value.replace(/["\\]/g, "\\$&")}"`;
  return [
    `# ${SEAL}`,
    "silent",
    "globoff",
    option("url", hookUrl(link, agent)),
    option("max-time", `${POST_TIMEOUT_SECONDS}`),
    option("header", "content-type: application/json"),
    // Without this, curl asks for leave before it sends a large body.
    option("header", "expect:"),
    ...(link.token === undefined ? [] : [option("header", `x-turnscope-token: ${link.token}`)]),
    ...(isLoopback(link.url) ? [option("noproxy", "*")] : []),
    "",
  ].join("\n");
}
