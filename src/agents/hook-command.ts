/** The hook command: a shell script around curl, since starting Node would cost the agent several times as much. */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { SEAL } from "./files/seal.ts";
import {
  attributesHeader,
  HOOK_SCRIPT,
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

export const CURL_CONFIG = "curl.conf";

export function commandHandler(folder: string, event: string): CommandHandler {
  const opens = event === "SessionStart";
  return {
    type: "command",
    command: commandLine(["/bin/sh", join(folder, HOOK_SCRIPT), opens ? "open" : "post"]),
    // The script gives up first, and so the agent has no timeout to report.
    timeout: opens ? 15 : POST_TIMEOUT_SECONDS + 1,
  };
}

export function hookScript(link: Link, folder: string): string {
  const variables = {
    folder,
    notes: link.notes ?? folder,
    attributes: attributesHeader(link.attributes).slice(1, -1),
    repository_key: link.repository ? REPOSITORY_ATTRIBUTE : "",
  };
  return [
    `# ${SEAL}`,
    ...Object.entries(variables).map(([name, value]) => `${name}=${quoted(value)}`),
    `start_gateway() { ${commandLine(link.start ?? ["false"])}; }`,
    "",
    readFileSync(new URL("../../src/agents/hook.sh", import.meta.url), "utf8"),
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
