import { codexUsage } from "../classification/codex.ts";
import type { Micros } from "../core/events.ts";
import { isObject } from "../core/json.ts";
import type { Metered } from "./codex-calls.ts";
import { asText, type Row } from "./format.ts";

const totalOf = (info: Row): string => JSON.stringify(info.total_token_usage ?? info.last_token_usage);
const inputSoFar = (info: Row): number =>
  codexUsage.safeParse(info.total_token_usage).data?.input_tokens ?? 0;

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

  constructor(meta: Row = {}) {
    this.#threadId = asText(meta.id);
    this.#isFork = Boolean(meta.history_base ?? meta.forked_from_id);
  }

  ofRecord(record: Row, place: unknown): Metered {
    this.hasRecords = true;
    const responseId = asText(record.response_id);
    const id = responseId === undefined ? `${this.#threadId}/${place}` : undefined;
    return { id, responseId, usage: codexUsage.safeParse(record.usage).data, model: asText(record.model) };
  }

  /** A `token_count` repeats with each request, failure and interrupt, so it counts only when the total moves. */
  ofEvent(info: unknown, at: Micros, followsReply: boolean): Metered | undefined {
    if (this.hasRecords || !isObject(info)) return undefined;
    const before = this.total;
    this.total = totalOf(info);
    if (this.#isFork && this.#isInherited(info) && !followsReply) return undefined;
    const usage = codexUsage.safeParse(info.last_token_usage).data;
    if (this.total === before || !usage || usage.input_tokens + usage.output_tokens === 0) return undefined;
    // A copy has many calls in one millisecond.
    const id = `${this.#threadId}/${at}/${at === this.#lastAt ? this.total : usage.input_tokens}`;
    this.#lastAt = at;
    return { id, usage };
  }

  /** Takes note of a count in the history that the thread copied. */
  skip(info: unknown): void {
    if (!isObject(info)) return;
    this.total = totalOf(info);
    this.#inherited = inputSoFar(info);
  }

  /** A fork begins with its source's total, and repeats its source's counts until it has one of its own. */
  #isInherited(info: Row): boolean {
    this.#inherited ??= inputSoFar(info);
    return this.#lastAt === undefined && inputSoFar(info) <= this.#inherited;
  }
}
