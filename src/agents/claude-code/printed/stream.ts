/** What `claude -p` prints with `--output-format stream-json` or `json`. */

import type { Fields, OnRun, PrintedStream } from "../../../core/agent/printed.ts";
import type { Micros } from "../../../core/events.ts";
import { isObject } from "../../../core/json.ts";
import { parseTime } from "../../../core/time.ts";
import { ClaudeRun } from "./run.ts";

const MESSAGE_TYPES = new Set(["system", "assistant", "user", "result", "stream_event"]);
/** Its traffic with the program that drives it, which names no session. */
const CONTROL = /^(?:control_(?:request|response|cancel_request)|keep_alive)$/;

export class ClaudeStream implements PrintedStream {
  readonly #onRun: OnRun;
  /** By session, since several processes may write to one log. */
  readonly #runs = new Map<string, ClaudeRun>();
  #isRecognised = false;

  constructor(onRun: OnRun) {
    this.#onRun = onRun;
  }

  get isMidRun(): boolean {
    return [...this.#runs.values()].some((run) => run.hasWork);
  }

  read(event: Fields, labelTime: Micros | undefined): boolean {
    const { type, subtype, session_id: sessionId } = event;
    if (typeof type !== "string" || "hook_event_name" in event) return false;
    if (typeof sessionId !== "string") return CONTROL.test(type);
    if (MESSAGE_TYPES.has(type) && (typeof subtype === "string" || isObject(event.message ?? event.event))) {
      this.#isRecognised = true;
    } else {
      // Notices, such as of rate limits, which each version adds to.
      return this.#isRecognised && typeof event.uuid === "string";
    }

    const earlier = this.#runs.get(sessionId);
    const run = earlier && !earlier.isSupersededBy(event) ? earlier : new ClaudeRun(sessionId, earlier);
    if (earlier && earlier !== run) this.#finish(earlier);
    this.#runs.set(sessionId, run);
    run.read(event, parseTime(event.timestamp ?? event.written_at) ?? labelTime);
    if (run.isOver) this.#finish(run);
    return true;
  }

  release(): void {
    for (const run of this.#runs.values()) {
      const piece = run.release();
      if (piece) this.#onRun(piece);
    }
  }

  end(): void {
    for (const run of this.#runs.values()) this.#finish(run);
  }

  #finish(run: ClaudeRun): void {
    this.#runs.delete(run.sessionId);
    const printed = run.finish();
    if (printed) this.#onRun(printed);
  }
}
