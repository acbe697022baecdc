import type { Row } from "../../../core/agent/transcripts.ts";
import type { Micros } from "../../../core/events.ts";
import { parseTime } from "../../../core/time.ts";
import { asText } from "../../../transcripts/format.ts";

/** A copy is written with no pause this long, and a model takes longer to reply. */
const PAUSE = 1e6;
const TIME_ORDERED_ID = /^([0-9a-f]{8}-[0-9a-f]{4})-7[0-9a-f]{3}-/;

/** Thread and turn ids are UUIDv7, which begin with their time. Older versions have other ids, or none. */
export const timeInId = (id: unknown): string | undefined => TIME_ORDERED_ID.exec(asText(id) ?? "")?.[1];

export interface RolloutRow {
  readonly type: unknown;
  readonly ordinal: unknown;
  readonly payload: Row;
  readonly at: Micros;
  /** The thread's running total of tokens before this row. */
  readonly total: string | undefined;
}

/**
 * Tells a fork's or subagent's own rows from the history that it copied. Only recent versions say where the copy
 * ends, and most give it new times.
 */
export class CopyBoundary {
  /** The thread that the rows were copied from. */
  source: string | undefined;
  /** The first of the line of forks that led here. */
  origin: string;
  readonly #id: string;
  readonly #timeInId: string | undefined;
  readonly #createdAt: Micros;
  readonly #firstOwnOrdinal: number;
  /** `burst` lasts until a pause, `old_turn` until the next turn, and `past_copy` for good. */
  #state: "own" | "burst" | "old_turn" | "past_copy";
  #hasSourceHeader = false;
  #lastAt: Micros;

  constructor(meta: Row, parent: string | undefined, at: Micros) {
    const forkedFrom = asText(meta.forked_from_id);
    const { subagent_history_start_ordinal: ordinal } = meta;
    this.#id = asText(meta.id) ?? "";
    this.#timeInId = timeInId(meta.id);
    this.#createdAt = Math.min(parseTime(meta.timestamp) ?? at, at);
    this.#firstOwnOrdinal = typeof ordinal === "number" ? ordinal : Number.POSITIVE_INFINITY;
    this.#lastAt = at;
    this.source = forkedFrom ?? parent;
    this.origin = forkedFrom ?? this.#id;
    // With `history_base`, a fork points at its source's rows and copies none.
    this.#state = meta.history_base ? "past_copy" : forkedFrom ? "burst" : "own";
  }

  /** Call it with every row after the first. */
  includes({ type, payload, ordinal, at }: RolloutRow): boolean {
    const paused = at - this.#lastAt >= PAUSE;
    this.#lastAt = at;
    // A migration puts this ordinal at the file's end, so it shows only that later rows are no copies.
    if (typeof ordinal === "number" && ordinal >= this.#firstOwnOrdinal) this.#state = "past_copy";
    if (this.#state === "past_copy") return false;
    if (paused && this.#state === "burst") this.#state = "own";
    if (type === "session_meta") this.#sessionMeta(asText(payload.id));
    else if (payload.type === "task_started") this.#turn(timeInId(payload.turn_id), paused);
    const keptItsTime = this.origin !== this.#id && at < this.#createdAt;
    return this.#state !== "own" || keptItsTime;
  }

  #sessionMeta(id: string | undefined): void {
    if (id === undefined || id === this.#id) {
      // Some versions repeat the fork's own header after the copy.
      if (this.#hasSourceHeader) this.#state = "own";
      return;
    }
    this.#hasSourceHeader = true;
    this.source ??= id;
    this.origin = id;
    this.#state = "burst";
  }

  #turn(startedAt: string | undefined, paused: boolean): void {
    if (this.source === undefined) return;
    if (startedAt && this.#timeInId) this.#state = startedAt < this.#timeInId ? "old_turn" : "own";
    else if (this.#state === "old_turn") this.#state = paused ? "own" : "burst";
  }
}
