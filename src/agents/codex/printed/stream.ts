/** What `codex exec --json` prints. It holds no prompt, model or time, and usage only as the thread's running total. */

import { codexUsage } from "../../../classification/codex/table.ts";
import { count, outcomeOfExit, outcomeOfStatus, text, textOf } from "../../../classification/fields.ts";
import type { Fields, OnRun, PrintedStream } from "../../../core/agent/printed.ts";
import type { Micros } from "../../../core/events.ts";
import { isObject } from "../../../core/json.ts";
import { asObject, type Ending, type ToolEnd, type ToolStart, wrap } from "../../../core/signals.ts";
import { fieldsOf } from "../../../models/fields.ts";
import { CodexTurn } from "./turn.ts";

type Call = Pick<ToolStart, "name" | "input">;

/** Tools have the names that Codex's hooks give them. */
function callOf(kind: unknown, item: Fields): Call | undefined {
  switch (kind) {
    case "command_execution":
      return { name: "Bash", input: wrap("command", item.command) };
    case "file_change":
      return { name: "apply_patch", input: wrap("changes", item.changes) };
    case "mcp_tool_call":
      return { name: `mcp__${item.server}__${item.tool}`, input: asObject(item.arguments, "input") };
    case "web_search":
      return { name: "web_search", input: wrap("query", item.query) };
    case "collab_tool_call":
      return { name: text.parse(item.tool), input: wrap("prompt", item.prompt) };
    default:
      return undefined;
  }
}

const errorOf = (error: unknown): string | undefined => text.parse(isObject(error) ? error.message : error);

function endOf({ status, exit_code, aggregated_output, result, error }: Fields): Partial<ToolEnd> {
  const exitCode = typeof exit_code === "number" ? exit_code : count.parse(exit_code);
  // A search has no status.
  const stated = status === undefined ? "ok" : outcomeOfStatus(status);
  const output = wrap("result", aggregated_output ?? textOf(fieldsOf(result).content));
  const outcome = stated === "ok" ? (outcomeOfExit(exitCode) ?? stated) : stated;
  return { outcome, exitCode, output, error: errorOf(error) };
}

export class CodexStream implements PrintedStream {
  readonly #onRun: OnRun;
  #threadId: string | undefined;
  #turn: CodexTurn | undefined;
  #turns = 0;

  constructor(onRun: OnRun) {
    this.#onRun = onRun;
  }

  get isMidRun(): boolean {
    return this.#turn !== undefined;
  }

  read(event: Fields, at: Micros | undefined): boolean {
    const { type, item } = event;
    // 0.42 and 0.43 say `session.created`, `item_type` and `assistant_message`.
    if (type === "thread.started" || type === "session.created") {
      const id = text.parse(event.thread_id ?? event.session_id);
      if (id === undefined) return false;
      this.end();
      this.#threadId = id;
    } else if (type === "turn.started") {
      if (this.#turn?.hasWork) this.end();
      this.#turnAt(at);
    } else if (type === "turn.completed") {
      const usage = codexUsage.safeParse(event.usage).data;
      if (usage?.input_tokens) this.#turnAt(at).total = usage;
      this.#finish(at, { outcome: "ok" });
    } else if (type === "turn.failed") {
      this.#finish(at, { outcome: "error", error: errorOf(event.error) });
    } else if (type === "error" && this.#threadId !== undefined) {
      this.#turn?.warn(at, errorOf(event));
    } else if (typeof type === "string" && type.startsWith("item.") && isObject(item)) {
      if (type !== "item.updated") this.#item(item, type === "item.completed", at);
    } else return false;
    return true;
  }

  release(): void {
    if (this.#turn) this.#onRun(this.#turn.release({ sessionId: this.#threadId }));
  }

  end(): void {
    if (this.#turn) this.#finish(undefined, undefined);
  }

  #item(item: Fields, isDone: boolean, at: Micros | undefined): void {
    const kind = item.type ?? item.item_type;
    if (kind === "error") return this.#turn?.warn(at, errorOf(item));
    const turn = this.#turnAt(at);
    if (kind === "agent_message" || kind === "assistant_message") return turn.say(text.parse(item.text));
    const call = callOf(kind, item);
    if (!call) return;
    const id = String(item.id);
    if (!isDone) return turn.tool(at, { type: "tool.start", id, ...call });
    turn.tool(at, { type: "tool.end", id, ...call, ...endOf(item) });
    // A subagent's calls are neither printed nor in its parent's total.
    if (call.name === "spawn_agent") turn.tell(at, { type: "gap", reason: "subagent_not_printed" });
  }

  #turnAt(at: Micros | undefined): CodexTurn {
    this.#turn ??= new CodexTurn(this.#turns++, at);
    return this.#turn;
  }

  #finish(at: Micros | undefined, ending: Ending | undefined): void {
    this.#onRun(this.#turnAt(at).finish({ sessionId: this.#threadId }, at, ending));
    this.#turn = undefined;
  }
}
