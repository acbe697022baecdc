/**
 * Users' regular expressions, in JavaScript's own syntax, run so that none can hang the process. Only a watchdog
 * thread can stop a match, and starting one costs as much as a hook. So work that is provably short goes without.
 */
import { createContext, Script } from "node:vm";
import { Overdue } from "../deadline.ts";
import { type Analysis, analyse } from "./pattern-analysis.ts";

const MATCH_TIMEOUT_MS = 500;
/** In the worst case, a small part of that time. */
const UNWATCHED_STEPS = 2e7;

export class Pattern {
  readonly regexp: RegExp;
  readonly literals: readonly string[];
  readonly #analysis: Analysis;
  /** The literals that can be looked for as they are. */
  readonly #exact: readonly string[];

  /** Throws a `SyntaxError`. */
  constructor(source: string, flags = "") {
    this.regexp = new RegExp(source, flags);
    this.#analysis = analyse(source, flags);
    this.literals = this.#analysis.literals;
    this.#exact = this.regexp.ignoreCase ? [] : this.literals;
  }

  mayMatch(text: string): boolean {
    return this.#exact.every((literal) => text.includes(literal));
  }

  /** No text of this length takes more steps. */
  steps(length: number): number {
    return this.#analysis.factor * (length + 1) ** this.#analysis.degree;
  }
}

export type Test = (pattern: Pattern, text: string) => boolean;

/** Runs `work`, which must have no side effects since it may run twice. Throws `Overdue`. */
export function matching<Result>(work: (test: Test) => Result): Result {
  let steps = 0;
  const result = work((pattern, text) => {
    steps += text.length * pattern.literals.length;
    if (steps > UNWATCHED_STEPS || !pattern.mayMatch(text)) return false;
    steps += pattern.steps(text.length);
    return steps <= UNWATCHED_STEPS && pattern.regexp.test(text);
  });
  if (steps <= UNWATCHED_STEPS) return result;
  let last: Pattern | undefined;
  const test: Test = (pattern, text) => {
    last = pattern;
    return pattern.mayMatch(text) && pattern.regexp.test(text);
  };
  return watched(
    () => work(test),
    () => last?.regexp,
  );
}

let watchdog: { script: Script; context: { work?: () => unknown } } | undefined;

/** Stops `work` when its time is up, and throws `Overdue` with the pattern that was at work. */
export function watched<Result>(work: () => Result, culprit: () => RegExp | undefined): Result {
  watchdog ??= { script: new Script("work()"), context: createContext({}) };
  const { script, context } = watchdog;
  context.work = work;
  try {
    return script.runInContext(context, { timeout: MATCH_TIMEOUT_MS });
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "ERR_SCRIPT_EXECUTION_TIMEOUT") throw error;
    throw new Overdue(`the pattern ${culprit()} took more than ${MATCH_TIMEOUT_MS} ms`);
  } finally {
    context.work = undefined;
  }
}
