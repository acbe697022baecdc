/** What `codex exec --json` printed up to 0.43: its settings, the prompt, and then events as `{id, msg}`. */

import { codexUsage } from "../../../classification/codex/table.ts";
import { outcomeOfExit, text } from "../../../classification/fields.ts";
import type { Fields, OnRun, PrintedStream } from "../../../core/agent/printed.ts";
import type { Micros } from "../../../core/events.ts";
import { isObject } from "../../../core/json.ts";
import { asObject, type Ending, type ToolEnd, type ToolStart, wrap } from "../../../core/signals.ts";
import { resultOfMcp } from "../transcripts/results.ts";
import { CodexTurn } from "./turn.ts";

function toolOf(event: Fields): ToolStart | ToolEnd | undefined {
  const id = String(event.call_id);
  switch (event.type) {
    case "exec_command_begin":
      return { type: "tool.start", id, name: "Bash", input: wrap("command", event.command) };
    case "exec_command_end": {
      const exitCode = typeof event.exit_code === "number" ? event.exit_code : undefined;
      const output = wrap("result", event.aggregated_output ?? event.stdout);
      return { type: "tool.end", id, exitCode, outcome: outcomeOfExit(exitCode), output };
    }
    case "patch_apply_begin":
      return { type: "tool.start", id, name: "apply_patch", input: wrap("changes", event.changes) };
    case "patch_apply_end": {
      const outcome = event.success ? "ok" : "error";
      return { type: "tool.end", id, outcome, output: wrap("result", event.stdout) };
    }
    case "mcp_tool_call_begin": {
      const call = isObject(event.invocation) ? event.invocation : event;
      const name = `mcp__${call.server}__${call.tool}`;
      return { type: "tool.start", id, name, input: asObject(call.arguments, "input") };
    }
    case "mcp_tool_call_end":
      return { type: "tool.end", id, ...resultOfMcp(event.result) };
    default:
      return undefined;
  }
}

export class LegacyCodexStream implements PrintedStream {
  readonly #onRun: OnRun;
  #settings: { sessionId?: string; cwd?: string; model?: string } | undefined;
  #turn: CodexTurn | undefined;
  #turns = 0;
  #failure: Ending | undefined;
  #lastCount = "";

  constructor(onRun: OnRun) {
    this.#onRun = onRun;
  }

  get isMidRun(): boolean {
    return this.#turn !== undefined && !this.#turn.supposedEnd;
  }

  read(line: Fields, at: Micros | undefined): boolean {
    if (typeof line.workdir === "string" && typeof line.model === "string" && "sandbox" in line) {
      this.end();
      this.#settings = { cwd: line.workdir, model: line.model };
    } else if (this.#settings && typeof line.prompt === "string" && Object.keys(line).length === 1) {
      this.end();
      this.#turn = new CodexTurn(this.#turns++, at, line.prompt);
    } else if (typeof line.id === "string" && isObject(line.msg) && typeof line.msg.type === "string") {
      this.#event(line.msg, at);
    } else return false;
    return true;
  }

  release(): void {
    if (this.#turn) this.#onRun(this.#turn.release(this.#settings ?? {}));
  }

  end(at?: Micros, ending = this.#failure ?? this.#turn?.supposedEnd): void {
    if (this.#turn) this.#onRun(this.#turn.finish(this.#settings ?? {}, at, ending));
    this.#turn = undefined;
    this.#failure = undefined;
  }

  #event(event: Fields, at: Micros | undefined): void {
    const tool = toolOf(event);
    if (tool || event.type === "task_started" || event.type === "agent_message")
      this.#turn ??= new CodexTurn(this.#turns++, at);
    if (tool) return this.#turn?.tool(at, tool);
    switch (event.type) {
      case "session_configured": {
        const [sessionId, model] = [text.parse(event.session_id), text.parse(event.model)];
        this.#settings = { ...this.#settings, sessionId, model };
        return;
      }
      case "agent_message":
        return this.#turn?.say(text.parse(event.message));
      case "token_count":
        return this.#count(event, at);
      case "error":
        this.#failure = { outcome: "error", error: text.parse(event.message) };
        return;
      case "turn_aborted":
        return this.end(at, { outcome: "interrupted" });
      case "task_complete":
        return this.end(at, this.#failure ?? { outcome: "ok" });
    }
  }

  /** A count with the running total beside it is printed again when only the rate limits change. */
  #count(event: Fields, at: Micros | undefined): void {
    const { info } = event;
    const usage = codexUsage.safeParse(isObject(info) ? info.last_token_usage : event).data;
    const count = JSON.stringify(info);
    if (!usage || (info && count === this.#lastCount)) return;
    this.#lastCount = count;
    const { model } = this.#settings ?? {};
    this.#turn?.tell(at, { type: "llm.end", model, usage, outcome: "ok", hidesFailures: true });
  }
}
