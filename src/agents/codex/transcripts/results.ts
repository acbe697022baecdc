/** What a Codex rollout says about how a tool call went. */

import { isSpawnTool } from "../../../classification/codex/table.ts";
import { outcomeOfExit, outcomeOfStatus, textOf } from "../../../classification/fields.ts";
import type { Row } from "../../../core/agent/transcripts.ts";
import type { JsonObject, Micros, Outcome } from "../../../core/events.ts";
import { isObject, parseJson } from "../../../core/json.ts";
import { asObject, type ToolEnd, wrap } from "../../../core/signals.ts";
import { fieldsOf } from "../../../models/fields.ts";
import { asText } from "../../../transcripts/format.ts";

export type Result = Pick<ToolEnd, "outcome" | "exitCode" | "output" | "error" | "scriptedOutcome">;

export function inputOfCall({ arguments: args, input, action }: Row): JsonObject | undefined {
  return asObject(typeof args === "string" ? (parseJson(args) ?? args) : (args ?? input ?? action), "input");
}

/** An MCP tool has the name that hooks give it: `mcp__server__tool`. */
export function nameOfCall({ type, name, namespace }: Row): string {
  const own = asText(name) ?? `${type}`.slice(0, -"_call".length);
  if (typeof namespace !== "string" || !namespace.startsWith("mcp__")) return own;
  return `${namespace.replace(/_{1,2}$/, "")}__${own.replace(/^_+/, "")}`;
}

const REFUSED =
  /^(?:Script error:\s*)?(?:[\w ]+ blocked by PreToolUse hook|\w+ failed[: ].{0,200}Rejected\(|[\w ]+ rejected by user|(?:patch|exec command) rejected|approval policy is|user (?:rejected|cancelled) MCP)/m;
const FAILED =
  /^(?:unable to|unsupported|failed|err(?:or|:)|invalid|unknown|[\w ]{1,40} (?:failed\b|error:|is unavailable in)|command timed out|sandbox denied|stdin is closed|agent depth limit|\w+ is not allowed|agent with id \S+ (?:not found|is closed))/i;
const SUCCEEDED = /^(?:$|Plan updated$|attached local image path$|Success\. Updated the following files)/;
const EXIT_CODE =
  /^(?:Process exited with code|Exit code:|failed in sandbox .{0,80}exit code:) (-?\d+)(?:$|,)/m;
const RUNNING = /^(?:Process running with (session) ID|Script running with (cell) ID) (\S+)/m;
/** All that is put before an MCP tool's answer. */
const TIMED = /^Wall time: [\d.]+ seconds\nOutput:\n/;
const MAX_HEADER = 400;

/** Only the header is Codex's own. What follows it is the command's, and could say anything. */
function headerOf(text: string): string {
  // 0.115 repeats the command first, however long it is.
  const start = text.startsWith("Command: ")
    ? text.search(/^(?:Chunk ID: \w+|Wall time: [\d.]+ seconds)$/m)
    : 0;
  return text.slice(start, start + MAX_HEADER).split(/^Output:/m, 1)[0] ?? "";
}

/** The command or script that goes on after this output, named as `polledBy` names it. */
export function stillRunning(output: unknown): string | undefined {
  const [, session, cell, id] = RUNNING.exec(headerOf(textOf(output) ?? "")) ?? [];
  return id && `${session ?? cell}/${id}`;
}

/** The command or script that a call waits on. */
export function polledBy(name: string, input: JsonObject | undefined): string | undefined {
  if (name === "write_stdin") return `session/${input?.session_id}`;
  return name === "wait" && input?.cell_id !== undefined ? `cell/${input.cell_id}` : undefined;
}

/** Commands of 2025 answer in JSON, with their exit code and duration beside the output. */
const metadataOf = (json: unknown): Row => fieldsOf(fieldsOf(json).metadata);

export function durationOf(output: unknown): Micros | undefined {
  const seconds = metadataOf(parseJson(textOf(output) ?? "")).duration_seconds;
  return typeof seconds === "number" && seconds >= 0 ? Math.round(seconds * 1e6) : undefined;
}

function exitResult(exitCode: number, text: string | undefined): Result {
  return { outcome: outcomeOfExit(exitCode), exitCode, output: wrap("result", text) };
}

function scriptResult(text: string): Result {
  const output = wrap("result", text);
  if (!text.startsWith("Script failed")) return { outcome: "ok", output, scriptedOutcome: "unknown" };
  const scriptedOutcome = REFUSED.test(text.slice(-2000)) ? "blocked" : "unknown";
  return { outcome: "error", output, scriptedOutcome };
}

/** From the text that the model was given. */
export function resultOfOutput(name: string, output: unknown): Result {
  const text = textOf(output);
  if (text === undefined) return { outcome: "ok", output: wrap("result", output) };
  const header = headerOf(text);
  const failure = (outcome: Outcome): Result => ({ outcome, error: text, scriptedOutcome: outcome });
  if (/^aborted(?: by user|$)/m.test(header)) return failure("interrupted");
  if (header.startsWith("Script ")) return scriptResult(text);
  if (REFUSED.test(header)) return failure("blocked");

  const exit = EXIT_CODE.exec(header)?.[1];
  if (exit) return exitResult(Number(exit), text);
  if (FAILED.test(header)) return failure("error");

  const body = text.replace(TIMED, "");
  const json = /^(?:\{|\[[{\]])/.test(body) ? parseJson(body) : undefined;
  const { exit_code } = metadataOf(json);
  if (typeof exit_code === "number") return exitResult(exit_code, text);
  // Errors are given as prose, so structured or empty output is success. Other prose proves nothing,
  // except of a spawn, which always answers in JSON when it works.
  const succeeded = json !== undefined || SUCCEEDED.test(text) || Array.isArray(output);
  if (!succeeded && isSpawnTool(name)) return failure("error");
  return { outcome: succeeded ? "ok" : undefined, output: wrap("result", text) };
}

export interface ItemCall {
  name: string;
  input: JsonObject | undefined;
  result: Result;
}

/** The record has the names that the server gave, which Codex rewrites for the model and for hooks. */
function mcpCall({ server, tool, arguments: args }: Row, result: Result): ItemCall {
  const spell = (name: unknown): string => `${name}`.replace(/\W/g, "_");
  const name = nameOfCall({ namespace: `mcp__${spell(server)}`, name: spell(tool) });
  return { name, input: asObject(args, "input"), result };
}

export function resultOfMcp(result: unknown): Result {
  const { Ok: answer, Err: error } = fieldsOf(result);
  const outcome = isObject(answer) && answer.isError !== true ? "ok" : "error";
  return { outcome, output: wrap("result", answer), error: asText(error) };
}

/** From the record of the execution itself, which code mode's inner calls have too. */
export function callOfItem(item: Row): ItemCall | undefined {
  const outcome = outcomeOfStatus(item.status);
  switch (item.type) {
    case "CommandExecution":
    case "exec_command_end": {
      const text = asText(item.aggregated_output);
      const ran = typeof item.exit_code === "number" && outcome !== "blocked";
      const command = Array.isArray(item.command) ? item.command.at(-1) : item.command;
      const result = ran
        ? exitResult(item.exit_code as number, text)
        : { outcome, output: wrap("result", text) };
      return { name: "exec_command", input: wrap("command", command), result };
    }
    case "FileChange":
    case "patch_apply_end": {
      const applied = outcome ?? (item.success === false ? "error" : "ok");
      const result = { outcome: applied, output: wrap("result", item.stdout) };
      return { name: "apply_patch", input: wrap("changes", item.changes), result };
    }
    case "McpToolCall":
      return mcpCall(item, { outcome, output: wrap("result", item.result) });
    case "mcp_tool_call_end":
      return mcpCall(fieldsOf(item.invocation), resultOfMcp(item.result));
    default:
      return undefined;
  }
}
