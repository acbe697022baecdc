import type { Held, HeldEntries } from "./held-entries.ts";

/** Hooks may come several to a turn of the event loop, so those that need no reading leave several to a turn. */
const TURN_MS = 2;

export interface CatchUpSteps {
  /** Reads one slice of the rows before the entry, and applies it if that was all. */
  tryApply(held: Held): void;
  /** Reads one slice of what the transcripts have gained, and tells whether that was all. */
  tryPoll(): boolean;
  /** Resolves when the exporters can take more. */
  ready(): Promise<void>;
  failed(error: unknown): void;
}

/** Fills in long transcripts a slice at a time, while hooks are answered between the slices. */
export class CatchUp {
  readonly #held: HeldEntries;
  readonly #steps: CatchUpSteps;
  #isPollBehind = false;
  #isRunning = false;
  #isStopped = false;

  constructor(held: HeldEntries, steps: CatchUpSteps) {
    this.#held = held;
    this.#steps = steps;
  }

  /** Takes a step itself, since an exporter that is never ready must not hold hooks for good. */
  tick(): void {
    this.#isPollBehind = !this.#steps.tryPoll();
    this.#applyNext();
    this.start();
  }

  start(): void {
    if (this.#isRunning || (!this.#isPollBehind && this.#held.isEmpty)) return;
    this.#isRunning = true;
    this.#run()
      .catch(this.#steps.failed)
      .finally(() => (this.#isRunning = false));
  }

  /** What is not finished stays held for the next start. */
  stop({ finish }: { finish: boolean }): void {
    while (finish && this.#applyNext());
    this.#isStopped = true;
  }

  async #run(): Promise<void> {
    while (!this.#isStopped && (this.#isPollBehind || !this.#held.isEmpty)) {
      await this.#steps.ready();
      await new Promise(setImmediate);
      const until = performance.now() + TURN_MS;
      while (this.#applyNext() && performance.now() < until);
      if (this.#isPollBehind && !this.#isStopped) this.#isPollBehind = !this.#steps.tryPoll();
    }
  }

  #applyNext(): boolean {
    const held = this.#isStopped ? undefined : this.#held.next();
    if (held) this.#steps.tryApply(held);
    return held !== undefined;
  }
}
