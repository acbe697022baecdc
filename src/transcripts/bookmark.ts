import type { Micros } from "../core/events.ts";
import type { Edge } from "./file-bytes.ts";

/** How far a file has been passed on. It names a row, so it holds even if a later release reads rows differently. */
export interface Bookmark {
  /** The byte at which reading began. */
  start: number;
  /** How many steps have been passed on whole. Each row is a step, and so is each time that the file was finished. */
  step?: number;
  /** How many observations of the next step have been taken. Release 0.1.0 kept no step, and counted them all. */
  taken: number;
  /** The latest time among all that were taken. */
  latest?: Micros;
  edge?: Edge;
  /** The file took the place of one that had been passed on up to this time, so only what is later counts. */
  after?: Micros;
  /** The counts of rows at which it was declared finished, although it then grew. */
  finishedAt?: number[];
  /** Whether each session that it was forked from was in the home, when that was first asked. */
  sources?: Record<string, boolean>;
  /** Of a session that is rewritten in place: the hashes of the keys that have been passed on. */
  keys?: string[];
  /** The trace already says that it could not be read. */
  wasUnreadable?: boolean;
}

/** By path. */
export type Bookmarks = Record<string, Bookmark>;

export const bookmarkAt = (start: number): Bookmark => ({ start, step: 0, taken: 0 });

/** Where a reading is, beside the bookmark from which it began. */
export class Cursor {
  step = 0;
  /** Observations of this step. */
  count = 0;
  /** The latest time of a row. It is needed only beside a bookmark with no step. */
  rowAt: Micros = 0;
  readonly needsTimes: boolean;
  readonly #from: Pick<Bookmark, "step" | "taken">;
  readonly #notReached: Micros;
  #total = 0;

  /** No row after `notReached` has been passed on. */
  constructor({ step, taken }: Bookmark, notReached: Micros = Number.POSITIVE_INFINITY) {
    this.#from = { step, taken };
    this.#notReached = notReached;
    this.needsTimes = step === undefined && taken > 0;
  }

  /** Whether no earlier reading passed on the next observation. */
  get isNews(): boolean {
    const { step = 0, taken } = this.#from;
    if (!this.needsTimes) return this.step > step || (this.step === step && this.count >= taken);
    // Its count may be of more observations than today's reader makes.
    return this.#total >= taken || this.rowAt > this.#notReached;
  }

  countObservation(): void {
    this.count++;
    this.#total++;
  }

  nextStep(): void {
    this.step++;
    this.count = 0;
  }
}
