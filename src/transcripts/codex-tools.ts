/** What a Codex rollout says about how a tool call went. */
import { outcomeOfExit, outcomeOfStatus, textOf } from "../classification/fields.ts";
import type { JsonObject, Outcome } from "../core/events.ts";
import { isObject, parseJson } from "../core/json.ts";
import { asObject, type ToolEnd, wrap } from "../core/signals.ts";
import { asText, type Row } from "./format.ts";

export type Result = Pick<ToolEnd, "outcome" | "exitCode" | "output" | "error" | "scriptedOutcome">;

export function inputOfCall({ arguments: args, input, action }: Row): JsonObject | undefined {
  return asObject(typeof args === "string" ? (parseJson(args) ?? args) : (args ?? input ?? action), "input");
}

const REFUSED =
  /^(?:Script error:\s*)?(?:[\w ]+ blocked by PreToolUse hook|\w+ failed: .{0,60}Rejected\(|[\w ]+ rejected by user)/m;
const FAILED = /^(?:unable to|unsupported|failed|error|invalid|unknown|[\w ]{1,40} failed\b)/i;
const EXIT_CODE = /^(?:Process exited with code|Exit code:) (-?\d+)$/m;

function exitResult(exitCode: number, text: string | undefined): Result {
  return { outcome: outcomeOfExit(exitCode), exitCode, output: wrap("result", text) };
}

function scriptResult(text: string): Result {
  const output = wrap("result", text);
  if (!text.startsWith("Script failed")) return { outcome: "ok", output, scriptedOutcome: "unknown" };
  return {
    outcome: "error",
    output,
    scriptedOutcome: REFUSED.test(text.slice(-2000)) ? "blocked" : "unknown",
  };
}

/** From the text that the model was given. `undefined` while the command is still running. */
export function resultOfOutput(name: string | undefined, output: unknown): Result | undefined {
  const text = textOf(output);
  if (text === undefined) return { outcome: "ok", output: wrap("result", output) };
  // Only the header is Codex's own. What follows it is the command's, and could say anything.
  const header = text.slice(0, 400).split(/^Output:/m, 1)[0] ?? "";
  const failure = (outcome: Outcome): Result => ({ outcome, error: text, scriptedOutcome: outcome });
  if (/^aborted(?: by user|$)/m.test(header)) return failure("interrupted");
  if (header.startsWith("Script ")) return scriptResult(text);
  if (REFUSED.test(header)) return failure("blocked");

  const exit = EXIT_CODE.exec(header)?.[1];
  const isRunning = /^Process running with session ID/m.test(header);
  // A poll succeeds whatever the command that it polls then does.
  if (name === "write_stdin" && (isRunning || exit)) return { outcome: "ok", output: wrap("result", text) };
  if (isRunning) return undefined;
  if (exit) return exitResult(Number(exit), text);
  if (FAILED.test(header)) return failure("error");

  const json = text.startsWith("{") ? parseJson(text) : undefined;
  const metadata = isObject(json) && isObject(json.metadata) ? json.metadata : {};
  if (typeof metadata.exit_code === "number") return exitResult(metadata.exit_code, text);
  // Errors are given as prose, so structured or empty output is success. Other prose proves nothing.
  const succeeded = json !== undefined || text === "" || text === "Plan updated" || Array.isArray(output);
  return { outcome: succeeded ? "ok" : undefined, output: wrap("result", text) };
}

export interface ItemCall {
  name: string;
  input: JsonObject | undefined;
  result: Result;
}

/** From the record of the execution itself, which code mode's inner calls have too. */
export function callOfItem(item: Row): ItemCall | undefined {
  const outcome = outcomeOfStatus(asText(item.status));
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
      return {
        name: "apply_patch",
        input: wrap("changes", item.changes),
        result: { outcome, output: wrap("result", item.stdout) },
      };
    case "McpToolCall":
      return {
        name: `mcp__${item.server}__${item.tool}`,
        input: asObject(item.arguments, "input"),
        result: { outcome, output: wrap("result", item.result) },
      };
    default:
      return undefined;
  }
}
