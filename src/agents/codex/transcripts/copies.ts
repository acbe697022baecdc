import type { ReaderContext, Row } from "../../../core/agent/transcripts.ts";
import type { Micros } from "../../../core/events.ts";
import { parseTime } from "../../../core/time.ts";
import { asText } from "../../../transcripts/format.ts";

/** A copy is written with no pause this long, and a model takes longer to reply. */
const PAUSE = 1e6;
const TIME_ORDERED_ID = /^([0-9a-f]{8}-[0-9a-f]{4})-7[0-9a-f]{3}-/;

/** Thread and turn ids are UUIDv7, which begin with their time. Older versions have other ids, or none. */
const timeInId = (id: unknown): string | undefined => TIME_ORDERED_ID.exec(asText(id) ?? "")?.[1];

interface RolloutRow {
  readonly type: unknown;
  readonly ordinal: unknown;
  readonly payload: Row;
  readonly at: Micros;
  /** The thread's running total of tokens before this row. */
  readonly total: string | undefined;
}

const isReply = ({ type, role, call_id }: Row): boolean =>
  role === "assistant" || call_id !== undefined || type === "turn_aborted";
const isNewTurn = ({ type, role }: Row): boolean =>
  type === "task_started" || role === "user" || role === "developer";

/** Decides which rows of a rollout another session accounts for. */
export class CopiedHistory {
  readonly #boundary: CopyBoundary;
  readonly #context: ReaderContext;
  readonly #isSubagent: boolean;
  #hasSource: boolean | undefined;
  #isMarked = false;
  /** No other session has shown the current turn. */
  #isUnclaimed = false;
  /** The turn is another agent's, whose session Codex imported. */
  #isImported = false;
  /** A prompt that a fork was started with follows the copy with no pause. Only the wait for its reply shows that. */
  #lastPrompt: { text: string | undefined; at: Micros } | undefined;

  constructor(meta: Row, parent: string | undefined, at: Micros, context: ReaderContext) {
    this.#boundary = new CopyBoundary(meta, parent, at);
    this.#context = context;
    this.#isSubagent = parent !== undefined;
  }

  /** Call it with every row after the first. A fork keeps the turns of a source that is gone, unless another did. */
  skips(row: RolloutRow): boolean {
    const { payload, at } = row;
    const isCopy = this.#boundary.includes(row);
    const isPrompt = payload.type === "user_message";
    if (payload.type === "task_started") {
      this.#isMarked = true;
      this.#isImported = asText(payload.turn_id)?.startsWith("external-import-turn-") ?? false;
    }
    if (payload.type === "task_started" || (isPrompt && !this.#isMarked)) this.#claimTurn(row, isCopy);
    const skips = this.#isImported || (isCopy && !this.#isUnclaimed);
    if (isPrompt)
      this.#lastPrompt = skips && !this.#isMarked ? { text: asText(payload.message), at } : undefined;
    else if (skips ? isReply(payload) : isNewTurn(payload)) this.#lastPrompt = undefined;
    return skips;
  }

  /** The prompt that was skipped as the copy's last, if the row that ended the copy goes on from it. */
  takeOwnPrompt(): { text: string | undefined; at: Micros } | undefined {
    const prompt = this.#lastPrompt;
    this.#lastPrompt = undefined;
    return prompt;
  }

  #claimTurn({ payload, total }: RolloutRow, isCopy: boolean): void {
    const { source, origin } = this.#boundary;
    this.#isUnclaimed = false;
    // What a subagent inherits is not its work, even if its parent's rollout is gone.
    if (isCopy && this.#isSubagent) return;
    if (isCopy && source !== undefined) this.#hasSource ??= this.#context.hasSource(source);
    if (isCopy && this.#hasSource) return;
    const { turn_id, message } = payload;
    this.#isUnclaimed = this.#context.claim(
      timeInId(turn_id) ? `${turn_id}` : `${origin}/${total}/${turn_id ?? message}`,
    );
  }
}

/**
 * Tells a fork's or subagent's own rows from the history that it copied. Only recent versions say where the copy
 * ends, and most give it new times.
 */
class CopyBoundary {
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
