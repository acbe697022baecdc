import { codexUsage } from "../../../classification/codex/table.ts";
import { ResponseIds } from "../../../core/agent/response-ids.ts";
import type { Row } from "../../../core/agent/transcripts.ts";
import type { Micros } from "../../../core/events.ts";
import { isObject } from "../../../core/json.ts";
import { asText } from "../../../transcripts/format.ts";
import type { Metered } from "./calls.ts";

const inputSoFar = (info: Row): number =>
  codexUsage.safeParse(info.total_token_usage).data?.input_tokens ?? 0;

/** A total that fell has begun again from nothing. */
function growth(before: Row, after: Row): Row {
  if (Number(after.input_tokens) < Number(before.input_tokens)) return after;
  const grown = Object.entries(after).map(([key, sum]) => [key, Number(sum) - Number(before[key] ?? 0)]);
  return Object.fromEntries(grown);
}

/** Picks out the rows of a thread that count a model call's tokens for the first time. */
export class TokenCounts {
  /** Recent versions write a record for each response, which makes their `token_count` rows needless. */
  hasRecords = false;
  /** The thread's running total, as text. */
  total: string | undefined;
  readonly #threadId: string | undefined;
  readonly #isFork: boolean;
  /** The input tokens in the total that a fork began with. */
  #inherited: number | undefined;
  #lastAt: Micros | undefined;
  readonly #responseIds: ResponseIds;
  /** The total as numbers, for rows that give nothing else. */
  #sum: Row = {};
  /** A record has told the call that next moves the total. */
  #isRecorded = false;
  /** The input tokens of the latest call, if a `token_count` told it. */
  #countedInput: number | undefined;

  constructor(meta: Row = {}, responseIds: ResponseIds = new ResponseIds()) {
    this.#threadId = asText(meta.id);
    this.#isFork = Boolean(meta.history_base ?? meta.forked_from_id);
    this.#responseIds = responseIds;
  }

  ofRecord(record: Row, place: unknown, followsReply: boolean): Metered | undefined {
    const usage = codexUsage.safeParse(record.usage).data;
    const isCounted = !followsReply && usage !== undefined && usage.input_tokens === this.#countedInput;
    this.hasRecords = true;
    this.#isRecorded = !isCounted;
    this.#countedInput = undefined;
    if (isCounted) return undefined;
    const given = asText(record.response_id);
    const isOwn = given !== undefined && !this.#responseIds.isReused(given, JSON.stringify(record));
    const ids = isOwn ? { responseId: given } : { id: `${this.#threadId}/${place}` };
    return { ...ids, usage, model: asText(record.model) };
  }

  /** A `token_count` repeats with each request, failure and interrupt, so it counts only when the total moves. */
  ofEvent(info: unknown, at: Micros, followsReply: boolean): Metered | undefined {
    if (!isObject(info)) return undefined;
    const [before, sumBefore, isRecorded] = [this.total, this.#sum, this.#isRecorded];
    this.#noteTotal(info);
    if (this.total !== before) this.#isRecorded = false;
    // A version that writes no records may resume the thread.
    if (this.hasRecords && (isRecorded || !followsReply)) return undefined;
    if (this.#isFork && this.#isInherited(info) && !followsReply) return undefined;
    // A fork's first total includes its source's.
    const knowsStart = !this.#isFork || before !== undefined;
    const usage = codexUsage.safeParse(
      info.last_token_usage ?? (knowsStart && growth(sumBefore, this.#sum)),
    ).data;
    if (this.total === before || !usage || usage.input_tokens + usage.output_tokens === 0) return undefined;
    this.#countedInput = usage.input_tokens;
    // A copy has many calls in one millisecond.
    const id = `${this.#threadId}/${at}/${at === this.#lastAt ? this.total : usage.input_tokens}`;
    this.#lastAt = at;
    return { id, usage };
  }

  /** Takes note of a count in the history that the thread copied. */
  skip(info: unknown): void {
    if (!isObject(info)) return;
    this.#noteTotal(info);
    this.#inherited = inputSoFar(info);
  }

  #noteTotal(info: Row): void {
    this.total = JSON.stringify(info.total_token_usage ?? info.last_token_usage);
    if (isObject(info.total_token_usage)) this.#sum = info.total_token_usage;
  }

  /** A fork begins with its source's total, and repeats its source's counts until it has one of its own. */
  #isInherited(info: Row): boolean {
    this.#inherited ??= inputSoFar(info);
    return this.#lastAt === undefined && inputSoFar(info) <= this.#inherited;
  }
}
