import type { Micros } from "../../../core/events.ts";
import type { Scope } from "./sessions.ts";

/** A shorter pause is drawn to scale. */
const LONG_PAUSE: Micros = 30e6;
/** The share of the working time that the long pauses get between them, and the most that one gets. */
const ALL_PAUSES = 0.15;
const ONE_PAUSE = 0.03;

interface Stretch {
  readonly from: Micros;
  readonly to: Micros;
  readonly idle: boolean;
  /** Where it is drawn, as fractions of the width. */
  left: number;
  right: number;
}

/** Maps one scope's time onto a width. A session's long pauses are squeezed, or its work would be slivers. */
export class Timeline {
  readonly start: Micros;
  readonly #stretches: Stretch[] = [];

  constructor({ row, children }: Scope) {
    this.start = row.at;
    const end = row.at + Math.max(row.duration, 1);
    let from = row.at;
    let busyUntil = row.at;
    const pauseUntil = (next: Micros): void => {
      if (next - busyUntil < LONG_PAUSE) return;
      this.#add(from, busyUntil, false);
      this.#add(busyUntil, next, true);
      from = next;
    };
    if (row.role === "session" && children.length > 0) {
      for (const child of children) {
        pauseUntil(child.row.at);
        busyUntil = Math.max(busyUntil, child.row.at + child.row.duration);
      }
      pauseUntil(end);
    }
    this.#add(from, end, false);
    this.#layOut();
  }

  get pauses(): readonly Readonly<Stretch>[] {
    return this.#stretches.filter((stretch) => stretch.idle);
  }

  /** Below 0 or above 1 for a time outside the scope. */
  position(at: Micros): number {
    const { from, to, left, right } = this.#first((stretch) => at <= stretch.to);
    return left + ((at - from) / (to - from)) * (right - left);
  }

  timeAt(position: number): Micros {
    const { from, to, left, right } = this.#first((stretch) => position <= stretch.right);
    return from + ((position - left) / (right - left)) * (to - from);
  }

  #first(reaches: (stretch: Stretch) => boolean): Stretch {
    return this.#stretches.find(reaches) ?? (this.#stretches.at(-1) as Stretch);
  }

  #add(from: Micros, to: Micros, idle: boolean): void {
    if (to > from) this.#stretches.push({ from, to, idle, left: 0, right: 0 });
  }

  #layOut(): void {
    const pauses = this.pauses.length;
    const working = this.#stretches.reduce((sum, { from, to, idle }) => sum + (idle ? 0 : to - from), 0);
    const pause = Math.min(ONE_PAUSE, ALL_PAUSES / pauses);
    let left = 0;
    for (const stretch of this.#stretches) {
      stretch.left = left;
      left += stretch.idle ? pause : ((stretch.to - stretch.from) / working) * (1 - pause * pauses);
      stretch.right = left;
    }
  }
}
