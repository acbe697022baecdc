import type { Agent } from "../core/agent/agent.ts";
import type { Diagnostic } from "../core/diagnostics.ts";
import type { Micros } from "../core/events.ts";
import type { Input } from "./input.ts";

/** The kind of a record whose payload is a `PrintedRun`. */
export const PRINTED = "printed";
/** The kind of a record whose payload is a line of ATOF. */
export const ATOF = "atof";
/** The code of the problem that says that a run is left for a later reading. */
export const UNFINISHED = "run_unfinished";

export interface LogRecord {
  /** `hook`, `PRINTED`, `ATOF`, or one of `ReadOptions.kinds`, in which case `payload` is the whole record. */
  readonly kind: string;
  readonly payload: Record<string, unknown>;
  /** What the log calls the agent. */
  readonly agent?: string;
  readonly headers?: Record<string, string>;
  time: Micros;
  /** The time was made up, or its zone was assumed. */
  timeInferred: boolean;
  readonly input: string;
  readonly line: number;
  /** Its size in the log, for those who hold records back. */
  readonly bytes: number;
}

export interface LogProblem extends Diagnostic {
  readonly input: string;
  readonly line: number;
  /** False when the record was used all the same. */
  readonly skipped: boolean;
}

export interface ReadOptions {
  readonly agents: readonly Agent[];
  /** The names of those that are the user's own. */
  readonly ownAgents?: readonly string[];
  readonly onProblem: (problem: LogProblem) => void;
  /** Called for an input with no record of any use, with what it seems to be. */
  readonly onUnusable?: (input: string, kind: string) => void;
  /** Called for each record that was left out because another input holds it too. */
  readonly onCopy?: (record: LogRecord) => void;
  /** The zone of times that name none, such as `+01:00`. Without it they are read as UTC, flagged and reported. */
  readonly utcOffset?: string;
  /** Values of a top-level `kind` that mark records other than hooks. These are passed on as they are. */
  readonly kinds?: ReadonlySet<string>;
  /** Called for each input. The result sees its records in order, and says which to keep. */
  readonly filterOfInput?: () => (record: LogRecord) => boolean;
  /** Asked of an input that is an agent's session file. After `true` it is read no further, and else row by row. */
  readonly takesSessionFile?: (input: Input) => boolean;
  /** The inputs may grow and be read again, so a printed run that has not ended is left until then. */
  readonly awaitsMore?: boolean;
  /** Made-up times start after this one. */
  readonly after?: Micros;
}

/** The time of records in an input that has shown no time yet. It sorts last, and is replaced after merging. */
export const UNTIMED = Number.POSITIVE_INFINITY;

export type Place = Pick<LogProblem, "input" | "line">;
