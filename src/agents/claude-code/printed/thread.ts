/** The model calls and tools that Claude Code printed for its main thread, or for one subagent. */
import { outcomeOfUnrun, spawnedOf, spawnsOf } from "../../../classification/claude-code/table.ts";
import { count, replyOf, text, textOf } from "../../../classification/fields.ts";
import type { Fields, Step } from "../../../core/agent/printed.ts";
import type { Json, JsonObject, Micros, Outcome } from "../../../core/events.ts";
import { asObject, type LlmEnd, type Signal, wrap } from "../../../core/signals.ts";
import { fieldsOf, listOf } from "../../../models/fields.ts";
import { anthropicSpending } from "../../../models/usage.ts";

interface PrintedReply {
  readonly step: Step;
  readonly end: LlmEnd;
  usage: Fields;
  text?: string;
  readonly toolCalls: JsonObject[];
}

type Time = Micros | undefined;

function outcomeOfFailure(result: string | undefined): Outcome {
  const wasStopped = /^\[Request interrupted|this call was stopped while running/.test(result ?? "");
  return wasStopped ? "interrupted" : (outcomeOfUnrun(result) ?? "error");
}

export class PrintedThread {
  readonly #steps: Step[];
  readonly #place: Pick<Step, "subagentId" | "subagentType">;
  /** The names of the calls that have no result yet. */
  readonly #openTools = new Map<string, string | undefined>();
  #reply: PrintedReply | undefined;
  /** The next request was sent no earlier. */
  lastAt: Time;
  /** Printed only with `--include-partial-messages`. */
  requestedAt: Time;

  constructor(steps: Step[], place: Pick<Step, "subagentId" | "subagentType"> = {}) {
    this.#steps = steps;
    this.#place = place;
  }

  get id(): string | undefined {
    return this.#place.subagentId;
  }

  /** The step of its latest reply, which further blocks may still add to. */
  get openStep(): Step | undefined {
    return this.#reply?.step;
  }

  tell(at: Time, ...signals: Signal[]): Step {
    const step = { ...this.#place, at, signals };
    this.#steps.push(step);
    this.lastAt = at;
    return step;
  }

  /** A reply is printed once for each of its blocks, each time with the output count that it began with. */
  reply(message: Fields, at: Time): void {
    const responseId = text.parse(message.id);
    if (!this.#reply || responseId === undefined || this.#reply.end.responseId !== responseId) {
      const { step, end } = this.#call(at, { model: text.parse(message.model), responseId, outcome: "ok" });
      this.#reply = { step, end, usage: {}, toolCalls: [] };
    }
    const reply = this.#reply;
    if (at !== undefined) {
      reply.step.at = at;
      this.lastAt = at;
    }
    if (!reply.end.finishReason) this.count(message.usage, message.stop_reason);
    const said = textOf(message.content);
    if (said) reply.text = reply.text ? `${reply.text}\n${said}` : said;
    for (const block of listOf(message.content)) {
      const [id, name] = [text.parse(block.id), text.parse(block.name)];
      if (block.type !== "tool_use" || id === undefined || this.#openTools.has(id)) continue;
      const input = asObject(block.input, "input");
      this.#openTools.set(id, name);
      reply.toolCalls.push({ id, name: name ?? null, arguments: input ?? {} });
      this.tell(at, { type: "tool.start", id, name, input, spawns: spawnsOf(name, input) });
    }
    reply.end.output = replyOf(reply.text, reply.toolCalls);
  }

  /** The counts are final once they come with a reason to stop. */
  count(usage: unknown, stopReason: unknown): void {
    const reply = this.#reply;
    if (!reply) return;
    for (const [key, value] of Object.entries(fieldsOf(usage))) reply.usage[key] = value ?? reply.usage[key];
    const finishReason = text.parse(stopReason);
    Object.assign(reply.end, anthropicSpending(reply.usage), { finishReason, partialUsage: !finishReason });
  }

  /** A subagent's last reply is printed only as its tool's result. */
  lastReply({ usage, content, resolvedModel }: Fields, at: Time): void {
    const last = anthropicSpending(usage).usage;
    if (!last) return;
    if (this.#reply?.end.usage?.input_tokens !== last.input_tokens)
      this.reply({ model: resolvedModel ?? this.#reply?.end.model, content }, at);
    this.count(usage, "end_turn");
  }

  fail(at: Time, model: string | undefined, status: unknown, error: string | undefined): void {
    this.#call(at, { model, outcome: "error", httpStatus: count.parse(status), error });
    this.#reply = undefined;
  }

  toolResult(block: Fields, details: unknown, at: Time): void {
    const id = text.parse(block.tool_use_id);
    if (id === undefined) return;
    const name = this.#openTools.get(id);
    this.#openTools.delete(id);
    const result = textOf(block.content);
    const ending = block.is_error
      ? { outcome: outcomeOfFailure(result), error: result }
      : { outcome: "ok" as const, output: wrap("result", result ?? (block.content as Json)) };
    this.tell(at, { type: "tool.end", id, name, spawned: spawnedOf(name, details), ...ending });
  }

  #call(at: Time, fields: Partial<LlmEnd>): Pick<PrintedReply, "step" | "end"> {
    const since = this.requestedAt ?? this.lastAt;
    const startSupposed = this.requestedAt === undefined;
    const end: LlmEnd = { type: "llm.end", provider: "anthropic", startSupposed, ...fields };
    this.requestedAt = undefined;
    return { step: Object.assign(this.tell(at, end), { since }), end };
  }
}
