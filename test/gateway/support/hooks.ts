import { readdirSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { eventsOf } from "../../cli/running.ts";

export interface LoggedHook {
  agent: string;
  payload: unknown;
  ts?: string;
  headers?: Record<string, string>;
}

export const RECORDINGS = readdirSync("fixtures", { recursive: true, encoding: "utf8" })
  .filter((path) => basename(path) === "hooks.jsonl" && !path.startsWith("cases"))
  .map((path) => join("fixtures", path))
  .sort();

export const linesIn = (path: string) => eventsOf(readFileSync(path, "utf8"));
export const hooksIn = (path: string): LoggedHook[] => linesIn(path);

export function claude(session_id: string, hook_event_name: string, fields: object = {}): LoggedHook {
  return { agent: "claude-code", payload: { session_id, hook_event_name, ...fields } };
}

export const prompt = (session: string, text = "Go"): LoggedHook =>
  claude(session, "UserPromptSubmit", { prompt: text });

export function toolCall(session: string, id: string, result = "done"): [LoggedHook, LoggedHook] {
  const call = { tool_name: "Bash", tool_use_id: id, tool_input: { command: `echo ${id}` } };
  return [
    claude(session, "PreToolUse", call),
    claude(session, "PostToolUse", { ...call, tool_response: result }),
  ];
}

/** Makes a session, a run, a turn and one scope for each tool. */
export function session(id: string, tools = 1, result?: string): LoggedHook[] {
  const calls = Array.from({ length: tools }, (_, index) => toolCall(id, `${id}-${index}`, result));
  return [
    claude(id, "SessionStart"),
    prompt(id),
    ...calls.flat(),
    claude(id, "Stop"),
    claude(id, "SessionEnd"),
  ];
}

export function requestOf(base: string, token: string, hook: LoggedHook): Request {
  return new Request(`${base}/hooks/${hook.agent}`, {
    method: "POST",
    headers: { "x-turnscope-token": token, ...(hook.ts && { "x-turnscope-time": hook.ts }), ...hook.headers },
    body: JSON.stringify(hook.payload),
  });
}
