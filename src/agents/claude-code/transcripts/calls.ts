/** Assembles Claude Code's model calls, each of which is spread over a request row and a row per content block. */
import { replyOf, textOf } from "../../../classification/fields.ts";
import type { Row } from "../../../core/agent/transcripts.ts";
import type { JsonObject, Micros } from "../../../core/events.ts";
import type { LlmEnd } from "../../../core/signals.ts";
import { fieldsOf, listOf } from "../../../models/fields.ts";
import { anthropicInnerCalls, anthropicSpending } from "../../../models/usage.ts";
import { asText } from "../../../transcripts/format.ts";

export interface Request {
  readonly id?: string;
  readonly at: Micros;
  readonly model?: string;
  readonly input?: JsonObject;
  /** Older versions write no request rows, so the call is dated from the row before it. */
  readonly supposed?: boolean;
}

export type Failure = Pick<LlmEnd, "outcome" | "error" | "httpStatus" | "inferred">;

/** Marks the id of an unmetered row that repeats a response which was cut. */
const CUT_PREFIX = "msg_cut_";
/** Final counts in public transcripts stay within both of these, and counts from a stream's start seldom do. */
const MAX_CHARACTERS_PER_TOKEN = 6;
const MIN_TOKENS_PER_TOOL_CALL = 30;

export const requestIdOf = (row: Row): string | undefined => asText(row.requestId) ?? asText(row.requestRef);

export function responseIdOf(row: Row, message: Row): string | undefined {
  const id = asText(message.id);
  return row.isUnmetered === true && id?.startsWith(CUT_PREFIX) ? id.slice(CUT_PREFIX.length) : id;
}

const outputOf = (usage: unknown): number => Number(fieldsOf(usage).output_tokens) || 0;
const inputOf = (usage: unknown): number | undefined => anthropicSpending(usage).usage?.input_tokens;

export function callOf({ model, input, supposed }: Request): LlmEnd {
  return { type: "llm.end", provider: "anthropic", model, input, startSupposed: supposed };
}

/** `shared`: other responses have its id too. `unbilled`: it is counted elsewhere, or was never a call. */
export type Standing = "own" | "shared" | "unbilled";

/** One response of the model, as far as its rows have been read. */
export class RecordedReply {
  readonly request: Request;
  readonly toolCalls: JsonObject[] = [];
  at: Micros;
  text: string | undefined;
  /** A tool's result has come since its latest row. */
  hasResult = false;
  readonly #standing: Standing;
  readonly #responseId: string | undefined;
  readonly #requestId: string | undefined;
  /** Tells it from every other response, and from none of its own readings. */
  readonly #key: string;
  #model: string | undefined;
  #usage: unknown;
  #paused: Row[] = [];
  #costUsd: number | undefined;
  #stopReason: string | undefined;
  #aborted = false;
  #thinkingLength = 0;
  /** Only the end of a stream raises the count that its start gave. */
  #countRose = false;

  constructor(request: Request, first: { row: Row; message: Row; at: Micros }, standing: Standing) {
    const { row, message, at } = first;
    this.request = request;
    this.at = at;
    this.#standing = standing;
    this.#responseId = responseIdOf(row, message);
    this.#requestId = requestIdOf(row);
    this.#key = this.#requestId ?? asText(row.uuid) ?? `${request.at}/${at}`;
  }

  /** Gateways in front of other providers may give every response one id, and no request id. */
  isContinuedBy(row: Row, message: Row): boolean {
    const requestId = requestIdOf(row);
    if (responseIdOf(row, message) !== this.#responseId) return false;
    if (row.isUnmetered === true) return true;
    if (requestId !== undefined && this.#requestId !== undefined) return requestId === this.#requestId;
    if (this.#responseId === undefined) return row.uuid === this.#key;
    // A tool may finish while the response that called it is still streaming.
    const differ = (ours: unknown, theirs: unknown): boolean => Boolean(ours && theirs && ours !== theirs);
    return (
      !this.hasResult ||
      !(differ(inputOf(this.#usage), inputOf(message.usage)) || differ(this.#stopReason, message.stop_reason))
    );
  }

  add(row: Row, message: Row, at: Micros): void {
    this.at = at;
    this.hasResult = false;
    this.#model = asText(message.model) ?? this.#model;
    // Every row repeats the usage, and early ones may hold less.
    const rise = outputOf(message.usage) - outputOf(this.#usage);
    this.#countRose ||= rise > 0 && this.#usage !== undefined;
    if (rise >= 0) this.#usage = message.usage ?? this.#usage;
    if (message.pausedResponses) this.#paused = listOf(message.pausedResponses);
    this.#stopReason = asText(message.stop_reason) ?? this.#stopReason;
    this.#aborted = row.isAbortedMidStream === true;
    if (typeof row.costUSD === "number") this.#costUsd = row.costUSD;
    const text = textOf(message.content);
    if (text) this.text = this.text ? `${this.text}\n${text}` : text;
    for (const block of listOf(message.content)) this.#thinkingLength += asText(block.thinking)?.length ?? 0;
  }

  /** The model said that it had finished. */
  get isFinal(): boolean {
    return this.#stopReason === "end_turn" || this.#stopReason === "stop_sequence";
  }

  /** Many versions write no stop reason, so text that calls no tool is the only sign of an answer. */
  get isAnswer(): boolean {
    if (this.#stopReason !== undefined) return this.isFinal;
    return !this.#aborted && this.toolCalls.length === 0 && Boolean(this.text?.trim());
  }

  /** Everything that was billed for it, the response itself last. */
  ends(partial: boolean): LlmEnd[] {
    if (this.#standing === "unbilled") return [];
    const responseId = this.#standing === "own" ? this.#responseId : undefined;
    const model = fallbackModelOf(this.#usage) ?? this.#model ?? this.request.model;
    const paused = this.#paused.map(({ usage }) => ({ model, finishReason: "pause_turn", usage }));
    const earlier: Partial<LlmEnd>[] = [
      ...paused.flatMap((call) => [
        ...anthropicInnerCalls(call.usage, { model }),
        { ...call, usage: undefined, ...anthropicSpending(call.usage) },
      ]),
      ...anthropicInnerCalls(this.#usage, { model, responseId }),
    ];
    const ends = earlier.map(
      (call, index): LlmEnd => ({
        ...callOf({ at: this.at, supposed: true }),
        ...call,
        id: call.responseId === undefined ? `${this.#key}/${index}` : undefined,
        outcome: "ok",
        partial,
      }),
    );
    ends.push(
      Object.assign(callOf(this.request), anthropicSpending(this.#usage), {
        id: responseId === undefined ? this.#key : undefined,
        model,
        responseId,
        finishReason: this.#stopReason,
        partialUsage: this.#hasOpeningCount() || undefined,
        costUsd: this.#costUsd,
        outcome: this.#aborted ? "interrupted" : "ok",
        output: replyOf(this.text, this.toolCalls),
        partial,
      } satisfies Partial<LlmEnd>),
    );
    return ends;
  }

  /** A row that was written before its stream ended keeps the output count from the stream's start. */
  #hasOpeningCount(): boolean {
    if (this.#aborted) return true;
    if (this.#stopReason !== undefined || this.#countRose) return false;
    const calls = this.toolCalls.map((call) => JSON.stringify(call.arguments));
    const characters = this.#thinkingLength + (this.text?.length ?? 0) + calls.join("").length;
    const least = characters / MAX_CHARACTERS_PER_TOKEN + calls.length * MIN_TOKENS_PER_TOOL_CALL;
    // No stream is over after one token.
    return outputOf(this.#usage) < Math.max(least, 2);
  }
}

/** A stream is named after the model that was asked, even if the server let another answer. */
function fallbackModelOf(usage: unknown): string | undefined {
  const iterations = listOf(fieldsOf(usage).iterations);
  return asText(iterations.findLast(({ type }) => type === "fallback_message")?.model);
}
