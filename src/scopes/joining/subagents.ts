/** What a report of a subagent adds to what is known. */
import type { SubagentEnd } from "../../core/signals.ts";
import { isReported } from "../tree/phases.ts";
import { hasForgotten } from "../tree/recent-ids.ts";
import type { End } from "../tree/scope.ts";
import type { Session, Step } from "../tree/session.ts";
import type { BySource } from "./sources.ts";

interface SubagentRules {
  /** Its name for a subagent replaces the other source's. */
  readonly renames: boolean;
  /** Whether the observed work came before the subagent stopped, and so does not resume it. */
  precedesStop(step: Step, stop: End): boolean;
  /** Whether the end of an unknown subagent belongs to one that was written long ago. */
  isOfForgotten(session: Session): boolean;
  /** What an end means for a subagent that has one. */
  secondEnd(step: Step, first: End, signal: SubagentEnd): "replaces" | "repeats" | "ends_more_work";
}

const SECOND = 1e6;

function isRowBefore({ at }: Step, { knownAt }: End): boolean {
  // Some hook scripts round their times down to the second.
  const isRounded = knownAt % SECOND < 1000;
  return at <= knownAt + (isRounded ? SECOND : 0);
}

export const SUBAGENTS: BySource<SubagentRules> = {
  hook: {
    renames: true,
    precedesStop: () => false,
    isOfForgotten: () => false,
    secondEnd: () => "replaces",
  },
  record: {
    renames: false,
    precedesStop: isRowBefore,
    // A transcript tells of a subagent before its end.
    isOfForgotten: ({ recent }) => hasForgotten(recent),
    secondEnd(step, first, { inferred, outcome }) {
      if (!isReported(first)) return "replaces";
      // A further turn that fails may leave no row but its end.
      return inferred || outcome === first.outcome || isRowBefore(step, first) ? "repeats" : "ends_more_work";
    },
  },
};
