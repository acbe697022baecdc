/** What a tree says of inferences: once, below it, where they come with the source, and else on the line. */
import type { Role } from "../core/events.ts";

/** Keyed by the reason, or by the role and the reason. Each says what was inferred, or nothing. */
const USUAL = new Map([
  ["session start_not_reported", ""],
  ["session end_of_transcript", ""],
  ["llm start_not_reported", "when model calls began"],
  ["tool start_not_reported", "when some tools began"],
  ["start_not_reported", "when some runs or subagents began"],
  ["not_marked_in_transcript", "where runs begin and end"],
  ["end_not_recorded", "when some runs or subagents ended"],
  ["parent_by_order", "which call started a subagent"],
  ["time_not_recorded", "the times of some events"],
  ["usage_apportioned", "each call's share of the tokens"],
]);

const EXCEPTIONS = new Map([
  ["resumed_after_stop", "resumed by a hook"],
  ["continuation", "continued"],
  ["permission_refused", "permission refused"],
  ["no_result_recorded", "no result"],
  ["sum_of_calls", "several calls"],
  ["restarted", "agent restarted"],
  ["silence", "went silent"],
  ["too_many_scopes", "closed at a limit"],
  ["too_many_sessions", "closed at a limit"],
  ["interrupted", "cut short"],
]);
const NO_END = /^(?:end_not_reported|end_of_transcript|superseded|shutdown|tool_returned|\w+_ended)$/;

const SIGNS = new Map([
  ["≥", "≥ marks a lower bound: some tokens were not recorded, or have no price."],
  ["?", "? marks an outcome that the agent did not report."],
]);

/** Gathers what is to be said once. */
export class TreeNotes {
  readonly #inferred = new Set<string>();
  readonly #signs = new Set<string>();

  /** Gives the words for those of a scope's reasons that belong on its line. */
  exceptionsIn(role: Role, inferred: string | undefined): string | undefined {
    const words = new Set<string>();
    for (const reason of inferred?.split(",") ?? []) {
      const usual = USUAL.get(`${role} ${reason}`) ?? USUAL.get(reason);
      if (usual) this.#inferred.add(usual);
      if (usual !== undefined) continue;
      words.add(
        EXCEPTIONS.get(reason) ?? (NO_END.test(reason) ? "no end seen" : reason.replaceAll("_", " ")),
      );
    }
    return [...words].join(", ") || undefined;
  }

  explain(sign: "≥" | "?"): void {
    this.#signs.add(sign);
  }

  sentences(): string[] {
    const inferred = [...USUAL.values()].filter((words) => this.#inferred.has(words)).join("; ");
    return [
      ...[...SIGNS].filter(([sign]) => this.#signs.has(sign)).map(([, sentence]) => sentence),
      ...(inferred ? [`Inferred, since the agent does not record it: ${inferred}.`] : []),
    ];
  }
}
