/**
 * Users' regular expressions, in JavaScript's own syntax, run so that none can hang the process. Only a watchdog
 * thread can stop a match, and starting one costs as much as a hook. So work that is provably short goes without.
 */
import { createContext, Script } from "node:vm";
import { Overdue } from "../deadline.ts";

export const MATCH_TIMEOUT_MS = 500;
/** In the worst case, a small part of that time. */
const UNWATCHED_STEPS = 2e7;

/** The start of a pattern, as far as it has no choice to make. */
const PLAIN_START = /^(?:(?:\\[bdsw!-/:-@[-^`{-~]|[\w ^/=:-])(?![*+?{]))*/;

export class Pattern {
  readonly regexp: RegExp;
  /** Takes linear time, and is found in every text that `regexp` matches. */
  readonly start: RegExp;
  readonly #factor: number;
  readonly #degree: number;

  /** Throws a `SyntaxError`. */
  constructor(source: string, flags = "") {
    this.regexp = new RegExp(source, flags);
    const outline = source.replace(/\\.|\[(?:\\.|[^\]\\])*\]/gs, "x").replaceAll("(?", "(");
    const count = (operator: RegExp): number => outline.match(operator)?.length ?? 0;
    const start = hasOuterChoice(outline) ? "" : (PLAIN_START.exec(source)?.[0] ?? "");
    this.start = new RegExp(start, flags);
    // Each choice doubles the ways to match, and each repeat or starting point multiplies them by the length.
    const isUnbounded = /\)[*+{]/.test(outline) || /\\[1-9k]/.test(source);
    this.#factor = isUnbounded ? Number.POSITIVE_INFINITY : (source.length + 1) * 2 ** count(/[?|]/g);
    this.#degree = count(/[*+{]/g) + (start.startsWith("^") && !flags.includes("m") ? 0 : 1);
  }

  /** No text of this length takes more steps. */
  steps(length: number): number {
    return this.#factor * (length + 1) ** this.#degree;
  }
}

function hasOuterChoice(outline: string): boolean {
  let depth = 0;
  for (const character of outline) {
    if (character === "(") depth++;
    else if (character === ")") depth--;
    else if (character === "|" && depth === 0) return true;
  }
  return false;
}

export type Test = (pattern: Pattern, text: string) => boolean;

/** Runs `work`, which must have no side effects since it may run twice. Throws `Overdue`. */
export function matching<Result>(work: (test: Test) => Result): Result {
  let steps = 0;
  const result = work((pattern, text) => {
    steps += text.length;
    if (steps > UNWATCHED_STEPS || !pattern.start.test(text)) return false;
    steps += pattern.steps(text.length);
    return steps <= UNWATCHED_STEPS && pattern.regexp.test(text);
  });
  if (steps <= UNWATCHED_STEPS) return result;
  let last: Pattern | undefined;
  const test: Test = (pattern, text) => {
    last = pattern;
    return pattern.regexp.test(text);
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
