import type { Micros } from "../core/events.ts";

export interface TreeStyle {
  /** Default false. */
  readonly colour?: boolean;
  /** Whether durations and dates are shown. Default true. */
  readonly durations?: boolean;
  /** Lines are fitted to this many columns, with their figures aligned. Without it they are whole. */
  readonly width?: number;
  /** A longer tree is folded towards this many lines. Every run keeps its own. */
  readonly lines?: number;
  /** The `run_seq` of a run that is drawn whole, while the others are folded. */
  readonly openRun?: number;
  /** Paths in this folder are shortened. Default: the folder in which the session began. */
  readonly project?: string;
  /** Writes a session's start. Default: to the minute, in local time. */
  readonly dateOf?: (at: Micros) => string;
  /** For tests: every turn and outcome, exact counts, and the reasons for `inferred` as ATOF spells them. */
  readonly exact?: boolean;
}
