/** Judges whether a replay made a trace worth the name, and if not, says why. */

import type { Problem } from "../cli/ui/summary.ts";
import type { Observation } from "../core/signals.ts";
import { UNFINISHED } from "../logs/records.ts";
import { ASK_FOR_AGENT, UNDECIDED, UNKNOWN_AGENT } from "./entries.ts";

const UNUSABLE = "unusable_input";

export function unusable(input: string, kind: string): Problem {
  const message = `it holds no usable hook record, and seems to be ${kind}`;
  return { code: UNUSABLE, message, input, line: 1, skipped: true };
}

export class Yield {
  /** Something other than marks has reached the engine. */
  hasWork = false;
  #hasMarks = false;
  readonly #firstProblems = new Map<string, Problem>();

  see({ signals, source }: Observation): void {
    if (this.hasWork) return;
    this.#hasMarks = true;
    // The start of a session that was printed is ours.
    const isWork = (type: string): boolean =>
      type !== "mark" && (source === "hook" || type !== "session.start");
    this.hasWork = signals.some(({ type }) => isWork(type));
  }

  note(problem: Problem): void {
    if (!this.#firstProblems.has(problem.code)) this.#firstProblems.set(problem.code, problem);
  }

  /** With `carriesOn`, marks may belong to work that an earlier replay read. */
  refusal(carriesOn: boolean): string | undefined {
    const problems = this.#firstProblems;
    if (this.hasWork || problems.has(UNFINISHED) || (carriesOn && this.#hasMarks)) return undefined;
    if (problems.has(UNDECIDED)) return `cannot tell which agent wrote these hooks; ${ASK_FOR_AGENT}`;
    const cause = problems.get(UNKNOWN_AGENT) ?? (this.#hasMarks ? undefined : problems.get(UNUSABLE));
    if (cause) return `cannot replay ${cause.input}: ${cause.message}`;
    if (this.#hasMarks)
      return "the input would give only marks: no record tells of a session, prompt, tool or model call";
    return problems.has("transcript_empty")
      ? "the input is a session file with no prompt or model call of its own"
      : "the input holds no usable hook record";
  }
}
