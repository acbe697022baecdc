import type { ReaderContext, Row } from "../../../core/agent/transcripts.ts";
import type { Micros } from "../../../core/events.ts";
import { asText } from "../../../transcripts/format.ts";
import { CopyBoundary, type RolloutRow, timeInId } from "./copy-boundary.ts";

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
