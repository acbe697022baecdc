import type { Micros } from "../core/events.ts";
import type { Observation, Signal } from "../core/signals.ts";
import type { ResponseIds } from "./response-ids.ts";

export type Row = Readonly<Record<string, unknown>>;
export type Emit = (observation: Observation) => void;

/** Reads one file's rows in order. Rows are taken by their shape, and unknown ones are passed over. */
export interface RowReader {
  read(row: Row): void;
  /** The file ends here for now. Tells what is known so far, in a way that later rows can still correct. */
  pause(): void;
  /** Nothing more will come, so whatever is open was cut off. */
  finish(): void;
}

/** What one file is, judged from its first rows. */
export interface FileIdentity {
  readonly sessionId: string;
  /** False for a subagent's file. */
  readonly isMain: boolean;
  readonly cwd?: string;
  /** A subagent's own id, which its subagents may give as their session's. */
  readonly threadId?: string;
}

export interface ReaderContext {
  readonly path: string;
  readonly emit: Emit;
  /** A small JSON file under the agent's home, if it can be read. */
  readonly readJson: (path: string) => unknown;
  /** False if another session has used this id, which makes the row a copy of that session's. */
  readonly claim: (id: string) => boolean;
  /**
   * Whether the home holds the session that this file was forked from, given its id or its recorded path. If not, the
   * copied calls are the fork's to keep, each if `claim` grants it. The answer for a file never changes.
   */
  readonly hasSource: (idOrPath: string) => boolean;
  /** Shared by the readers of one session's files. */
  readonly responseIds?: ResponseIds;
}

/** Where an agent keeps its sessions, and how to read them. */
export interface TranscriptFormat {
  /** The folders of its home that hold sessions. */
  readonly folders: readonly string[];
  /** The agent can be told to keep them in any folder. */
  readonly isMovable?: boolean;
  /** The session or thread id in a file's name, for hooks and rows that give no path. */
  idInName(name: string): string | undefined;
  identify(path: string, firstRows: readonly Row[]): FileIdentity | undefined;
  /** Further files of the session whose main file this is. They need not exist. */
  relatedFiles?(path: string): string[];
  /** The file of a subagent that `relatedFiles` does not list. `find` looks up an id in the whole home. */
  subagentFile?(id: string, mainPath: string, find: (id: string) => string | undefined): string | undefined;
  /** Lines that are large and say nothing that we use, recognised without parsing them. */
  readonly skipLine?: RegExp;
  reader(context: ReaderContext): RowReader;
}

export type Place = Pick<Observation, "since" | "runKey" | "attempt" | "subagentId" | "subagentType">;

export function recorded(at: Micros, place: Place, ...signals: Signal[]): Observation {
  const { since, runKey, attempt, subagentId, subagentType } = place;
  return { source: "transcript", at, since, runKey, attempt, subagentId, subagentType, signals };
}

export const CUT_OFF = "no_result_recorded";

export function asText(value: unknown): string | undefined {
  return typeof value === "string" ? value : undefined;
}

/** The first request of a turn is shown with the prompt that caused it. */
export function promptMessages(
  prompt: string | undefined,
): { messages: { role: string; content: string }[] } | undefined {
  return prompt ? { messages: [{ role: "user", content: prompt }] } : undefined;
}
