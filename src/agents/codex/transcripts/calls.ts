import { replyOf } from "../../../classification/fields.ts";
import { billingOf } from "../../../core/billing.ts";
import type { JsonObject, Micros } from "../../../core/events.ts";
import type { LlmEnd } from "../../../core/signals.ts";
import { promptMessages } from "../../../transcripts/format.ts";
import type { ToolRequest } from "./tools.ts";

export type Metered = Pick<LlmEnd, "id" | "responseId" | "usage" | "model">;

interface PendingReply {
  readonly since: Micros;
  lastItemAt: Micros;
  answer?: string;
  readonly toolCalls: JsonObject[];
  webSearches: number;
  /** A tool has answered it, so a count that comes now is later than the call's end. */
  overtaken?: boolean;
}

interface Counted {
  readonly since: Micros;
  at: Micros;
  readonly fields: Metered & Pick<LlmEnd, "provider">;
  readonly tier: string | undefined;
  reply: PendingReply | undefined;
  /** Until about 0.60 a call's count is written before its reply. */
  readonly awaitsReply: boolean;
}

/** Pairs each count of tokens with the reply that it paid for. */
export class CodexCalls {
  model: string | undefined;
  provider: string | undefined;
  serviceTier: string | undefined;
  /** What the next reply answers. */
  prompt: string | undefined;
  /** The rollout has no request times, so a call is dated from the last input to it. */
  inputAt: Micros = 0;
  /** False so far if the version or the provider gives no usage. */
  isMetered = false;
  #uncounted: PendingReply | undefined;
  #counted: Counted | undefined;

  get hasUncountedReply(): boolean {
    return this.#uncounted !== undefined;
  }

  /** The call whose count came first, and to which the items that follow belong. */
  get awaiting(): Counted | undefined {
    return this.#counted?.awaitsReply ? this.#counted : undefined;
  }

  /** Whether the counted call asked for a tool, so that nothing more can be learnt of it. */
  get isSettled(): boolean {
    return !this.awaiting && Boolean(this.#counted?.reply?.toolCalls.length);
  }

  answer(text: string | undefined, at: Micros): void {
    this.#reply(at).answer = text;
  }

  toolCall({ id, name, input }: ToolRequest, isWebSearch: boolean, at: Micros): void {
    const reply = this.#reply(at);
    reply.toolCalls.push({ id, name, arguments: input ?? {} });
    if (isWebSearch) reply.webSearches++;
  }

  /** `began` is known of a tool that was written late. Those before 0.45 ran before the count was written. */
  toolOutput(at: Micros, began: Micros | undefined): void {
    this.inputAt = at;
    if (this.#uncounted) this.#uncounted.overtaken = true;
    if (this.awaiting && began !== undefined) this.awaiting.at = Math.min(this.awaiting.at, began);
  }

  /** Call `take` first. */
  count(metered: Metered, at: Micros, mayPrecedeReply: boolean): void {
    const reply = this.#uncounted;
    this.#uncounted = undefined;
    this.isMetered = true;
    this.#counted = {
      since: Math.min(reply?.since ?? (this.inputAt || at), at),
      at: reply?.overtaken ? reply.lastItemAt : at,
      fields: { ...metered, model: metered.model ?? this.model, provider: this.provider },
      tier: this.serviceTier,
      reply,
      awaitsReply: mayPrecedeReply && !reply,
    };
    this.inputAt = at;
  }

  /** The call that was counted last, if it has not been taken. */
  take(): { since: Micros; at: Micros; end: LlmEnd } | undefined {
    if (!this.#counted) return undefined;
    const { since, at, fields, tier, reply } = this.#counted;
    this.#counted = undefined;
    const output = reply && replyOf(reply.answer, reply.toolCalls);
    const end: LlmEnd = {
      type: "llm.end",
      ...fields,
      billing: billingOf({ tier, webSearches: reply?.webSearches }),
      outcome: "ok",
      finishReason: output && (reply.toolCalls.length > 0 ? "tool_calls" : "stop"),
      input: output && promptMessages(this.prompt),
      output,
      startSupposed: true,
      hidesFailures: true,
    };
    if (output) this.prompt = undefined;
    return { since, at: Math.max(since, at), end };
  }

  /** A reply that was cut off must not be taken for the next call's. */
  dropReply(): void {
    this.#uncounted = undefined;
  }

  #reply(at: Micros): PendingReply {
    const { awaiting } = this;
    // An item after a tool's result is a retry's: the stream before it broke, and was never counted.
    if (this.#uncounted?.overtaken) this.dropReply();
    const known = awaiting ? awaiting.reply : this.#uncounted;
    const reply = known ?? { since: this.inputAt || at, lastItemAt: at, toolCalls: [], webSearches: 0 };
    reply.lastItemAt = at;
    if (awaiting) awaiting.reply = reply;
    else this.#uncounted = reply;
    return reply;
  }
}
