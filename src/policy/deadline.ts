import type { Awaitable, Judging } from "./types.ts";

/** A rule ran out of time. */
export class Overdue extends Error {}

/** The time for one verdict. Rules that answer at once cost no timer. */
export class Deadline implements Judging {
  readonly #timeoutMs: number;
  readonly #endsAt: number;
  #controller: AbortController | undefined;

  constructor(timeoutMs: number) {
    this.#timeoutMs = timeoutMs;
    this.#endsAt = performance.now() + timeoutMs;
  }

  get signal(): AbortSignal {
    this.#controller ??= new AbortController();
    return this.#controller.signal;
  }

  /** Throws `Overdue` unless the answer came in time. Synchronous code cannot be stopped, only disregarded. */
  meet<Value>(answer: Awaitable<Value>): Value | Promise<Value> {
    if (isPending(answer)) return this.#race(answer);
    if (performance.now() > this.#endsAt) throw this.#expire();
    return answer;
  }

  async #race<Value>(answer: PromiseLike<Value>): Promise<Value> {
    let timer: NodeJS.Timeout | undefined;
    const expiry = new Promise<never>((_, reject) => {
      timer = setTimeout(() => reject(this.#expire()), Math.max(0, this.#endsAt - performance.now()));
    });
    try {
      return this.meet(await Promise.race([answer, expiry]));
    } finally {
      clearTimeout(timer);
    }
  }

  #expire(): Overdue {
    const overdue = new Overdue(`it gave no answer within ${this.#timeoutMs} ms`);
    // Later, or a rule that answers as it is aborted would win the race.
    setImmediate(() => this.#controller?.abort(overdue));
    return overdue;
  }
}

function isPending<Value>(answer: Awaitable<Value>): answer is PromiseLike<Value> {
  return typeof (answer as Partial<PromiseLike<Value>> | null | undefined)?.then === "function";
}
