/** One prompt of `claude -p`, from its `init` to its `result`. */

import { spawnedOf } from "../../../classification/claude-code/table.ts";
import { outcomeOfStatus, text, textOf } from "../../../classification/fields.ts";
import { type Fields, idOf, type PrintedRun, type Step, type Totals } from "../../../core/agent/printed.ts";
import type { Micros } from "../../../core/events.ts";
import { isObject } from "../../../core/json.ts";
import { type Ending, wrap } from "../../../core/signals.ts";
import { fieldsOf, listOf } from "../../../models/fields.ts";
import { plainModel, readResult } from "./results.ts";
import { PrintedThread } from "./thread.ts";

type Time = Micros | undefined;

export class ClaudeRun {
  readonly sessionId: string;
  readonly #steps: Step[] = [];
  readonly #main = new PrintedThread(this.#steps);
  readonly #start = this.#main.tell(undefined);
  /** Those still at work, by the id of the call that started each. */
  readonly #subagents = new Map<string, { thread: PrintedThread; inBackground: boolean }>();
  readonly #totals: Totals = {};
  #key: string | undefined;
  #cwd: string | undefined;
  #model: string | undefined;
  #prompt: string | undefined;
  /** A background task has ended, so the next `init` is the agent's reaction and no new prompt. */
  #isNotified = false;
  /** Results are held back while background tasks run, and then come together. */
  #resultsDue = 0;
  #end: { at: Time; ending: Ending } | undefined;
  /** False for a local command, such as `/compact`. */
  hasWork = false;

  /** It takes over the background subagents that outlive `earlier`. */
  constructor(sessionId: string, earlier?: ClaudeRun) {
    this.sessionId = sessionId;
    for (const [toolId, { thread, inBackground }] of earlier ? earlier.#subagents : []) {
      const carried = new PrintedThread(this.#steps, { subagentId: thread.id });
      if (inBackground) this.#subagents.set(toolId, { thread: carried, inBackground });
    }
  }

  get isOver(): boolean {
    return (
      this.#end !== undefined && this.#resultsDue <= 0 && this.#subagents.size === 0 && !this.#isNotified
    );
  }

  isSupersededBy({ subtype }: Fields): boolean {
    return subtype === "init" && this.hasWork && !this.#isNotified;
  }

  read(event: Fields, at: Time): void {
    if (this.#steps.length === 1 && event.type !== "result" && at !== undefined) {
      this.#start.at = Math.min(this.#start.at ?? at, at);
    }
    const message = fieldsOf(event.message);
    switch (event.type) {
      case "system":
        return this.#notice(event, at);
      case "user":
        return this.#user(event, message, at);
      case "assistant":
        return this.#assistant(event, message, at);
      case "stream_event":
        return this.#partial(event, event.event as Fields, at);
      case "result":
        this.#key ??= text.parse(event.uuid) ?? idOf(event);
        this.#end = { at, ending: readResult(event, this.#totals) };
        this.hasWork ||= event.num_turns !== 0 || this.#end.ending.outcome !== "ok";
        this.#resultsDue--;
    }
  }

  /** Takes out the steps that can no longer change. */
  release(): PrintedRun | undefined {
    if (!this.hasWork) return undefined;
    const threads = [this.#main, ...[...this.#subagents.values()].map(({ thread }) => thread)];
    const open = new Set(threads.map((thread) => thread.openStep));
    this.#label();
    const all = this.#steps.splice(0);
    this.#steps.push(...all.filter((step) => open.has(step)));
    return { ...this.#runOf(all.filter((step) => !open.has(step))), totals: undefined, mayGoOn: true };
  }

  finish(): PrintedRun | undefined {
    const { at, ending = { inferred: "end_not_recorded" } } = this.#end ?? {};
    if (!this.hasWork) return this.#end && this.#runOf([...this.#steps.slice(1), { at, signals: [] }]);
    this.#main.tell(at, { type: "turn.end", stop: "first", ...ending }, { type: "run.end", ...ending });
    this.#label();
    return this.#runOf(this.#steps);
  }

  #label(): void {
    this.#start.signals = [{ type: "run.start", prompt: this.#prompt, withTurn: true }];
    this.#key ??= idOf(this.#steps);
    for (const step of this.#steps) if (step.subagentId === undefined) step.runKey = this.#key;
  }

  #runOf(steps: Step[]): PrintedRun {
    const { sessionId } = this;
    // `--output-format json` does not name the model, but for its totals.
    const [soleModel, ...others] = Object.keys(this.#totals.session ?? {});
    const model = this.#model ?? (others.length === 0 ? soleModel : undefined);
    return { agent: "claude-code", sessionId, cwd: this.#cwd, model, steps, totals: this.#totals };
  }

  #notice(event: Fields, at: Time): void {
    const toolId = text.parse(event.tool_use_id) ?? "";
    switch (event.subtype) {
      case "init":
        this.#cwd = text.parse(event.cwd);
        this.#model = typeof event.model === "string" ? plainModel(event.model) : undefined;
        this.#resultsDue = this.hasWork ? Math.max(this.#resultsDue, 0) + 1 : 1;
        this.#isNotified = false;
        this.#main.lastAt = at;
        return;
      case "status":
        if (event.status === "requesting") this.#main.requestedAt = at;
        return;
      case "api_retry":
        this.hasWork = true;
        return this.#threadOf(event, at).fail(at, this.#model, event.error_status, text.parse(event.error));
      case "task_started":
        if (event.task_type === "local_agent" && toolId) this.#subagent(toolId, event, at);
        return;
      case "task_notification": {
        // One that a tool waits for ends with that tool's result.
        const subagent = this.#subagents.get(toolId);
        if (subagent && !subagent.inBackground) return;
        this.#isNotified = true;
        const outcome = event.status === "stopped" ? "interrupted" : outcomeOfStatus(event.status);
        return this.#endSubagent(toolId, at, { outcome, output: wrap("answer", event.summary) });
      }
      case "compact_boundary":
      case "model_fallback":
        this.#main.tell(at, { type: "mark", name: event.subtype });
    }
  }

  #assistant(event: Fields, message: Fields, at: Time): void {
    const isMadeUp = message.model === "<synthetic>";
    // Claude Code answers local commands in the model's name too.
    if (isMadeUp && !event.error) return;
    this.hasWork = true;
    this.#key ??= text.parse(event.uuid ?? message.id);
    const thread = this.#threadOf(event, at);
    if (isMadeUp) thread.fail(at, this.#model, event.api_error_status, textOf(message.content));
    else thread.reply(message, at);
  }

  #partial(event: Fields, { type, message, usage, delta }: Fields, at: Time): void {
    if (type === "message_start" && isObject(message)) this.#assistant(event, message, at);
    if (type === "message_delta" && isObject(delta))
      this.#threadOf(event, at).count(usage, delta.stop_reason);
  }

  #user(event: Fields, message: Fields, at: Time): void {
    const results = listOf(message.content).filter((block) => block.type === "tool_result");
    const said = results.length === 0 ? textOf(message.content) : undefined;
    const thread = this.#threadOf({ ...event, prompt: said }, at);
    const isTyped = !this.hasWork && thread === this.#main && !event.isSynthetic && !event.local_command_run;
    if (isTyped && said !== undefined) this.#prompt = said;
    const details = fieldsOf(event.tool_use_result);
    // News of a task reaches a working agent with its next results.
    if (results.length > 0 && thread === this.#main) this.#isNotified = false;
    for (const block of results) {
      const toolId = String(block.tool_use_id);
      const spawned = details.agentId === undefined ? undefined : spawnedOf("Agent", details);
      const subagent = this.#subagents.get(toolId) ?? (spawned && this.#subagent(toolId, details, at));
      if (subagent) subagent.inBackground = spawned?.background ?? subagent.inBackground;
      if (subagent && !subagent.inBackground) {
        subagent.thread.lastReply(details, at);
        const output = wrap("answer", textOf(details.content ?? block.content));
        this.#endSubagent(toolId, at, block.is_error ? { outcome: "error" } : { outcome: "ok", output });
      }
      // The result's own id for a subagent is not that of its scope in versions whose messages give none.
      thread.toolResult(block, { ...details, agentId: subagent?.thread.id }, at);
    }
  }

  #threadOf(event: Fields, at: Time): PrintedThread {
    const toolId = text.parse(event.parent_tool_use_id);
    return toolId === undefined ? this.#main : this.#subagent(toolId, event, at).thread;
  }

  #subagent(toolId: string, event: Fields, at: Time): { thread: PrintedThread; inBackground: boolean } {
    const known = this.#subagents.get(toolId);
    if (known) return known;
    const subagentId = text.parse(event.task_id ?? event.agent_id ?? event.agentId) ?? toolId;
    const subagentType = text.parse(event.subagent_type ?? event.agentType);
    const thread = new PrintedThread(this.#steps, { subagentId, subagentType });
    const inBackground = event.is_backgrounded === true || event.isAsync === true;
    const prompt = text.parse(event.prompt);
    thread.tell(at, { type: "subagent.start", prompt, spawnedBy: toolId, background: inBackground });
    const subagent = { thread, inBackground };
    this.#subagents.set(toolId, subagent);
    return subagent;
  }

  #endSubagent(toolId: string, at: Time, ending: Ending): void {
    this.#subagents.get(toolId)?.thread.tell(at, { type: "subagent.end", ...ending });
    this.#subagents.delete(toolId);
  }
}
