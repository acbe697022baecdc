/** The seam between reading sessions and where they are kept. */
import type { ResponseIds } from "../core/agent/response-ids.ts";
import type { Report } from "../core/diagnostics.ts";
import type { Micros } from "../core/events.ts";
import type { Observation } from "../core/signals.ts";
import type { Bookmark, Bookmarks } from "./bookmark.ts";
import type { Settled } from "./settled.ts";

/** One agent's sessions. Each is made of tracks, which are named by their paths if they are files. */
export interface Source {
  /** The agent's homes. */
  readonly paths: readonly string[];
  /** It may leave out those that are `settled`. */
  sessions(report: Report, settled?: Settled): PastSession[];
  /** A session's main track. */
  find(sessionId: string): string | undefined;
  open(path: string, context: TrackContext, bookmark: Bookmark): Track;
  /** The track that a hook's untrusted path means. */
  locate?(recordedPath: string): string | undefined;
  /** The tracks that are filed with a main one. */
  related?(mainPath: string): string[];
  ofSubagent?(id: string, mainPath: string): string | undefined;
  /** The time of the latest row among the earliest `bytes` of these tracks. */
  timeAt?(paths: readonly string[], bytes: number): Micros | undefined;
  /** Brings up to date the bookmarks of an earlier import, which read `bytes` in all. */
  upgrade?(bookmarks: Bookmarks, bytes: number): void;
}

export interface PastSession {
  readonly agent: string;
  readonly sessionId: string;
  /** The names of its tracks, the main one first. */
  readonly paths: string[];
  cwd?: string;
  /** Changes whenever the session does, and not when it is moved. */
  stamp: string;
  /** Changes with any rewrite too, and may change with a move. */
  version: string;
  /** Zero if the source does not tell. */
  bytes: number;
  firstAt: Micros;
  lastAt: Micros;
}

/** Oldest first. A fork begins with its source's rows and ends later, so the source comes before it. */
export const byAge = (a: PastSession, b: PastSession): number => a.firstAt - b.firstAt || a.lastAt - b.lastAt;

export interface TrackContext {
  readonly report: Report;
  readonly claim: (id: string) => boolean;
  /** Whether a session has been counted, although its files may be gone. */
  readonly wasCounted?: (sessionId: string) => boolean;
  readonly responseIds?: ResponseIds;
  /** It is read once, as it was listed, and is not followed. */
  readonly isPast?: boolean;
  /** The agent may be writing it, so half a row at its end is no damage. */
  readonly isGrowing?: boolean;
  /** A time after which no row has been passed on, for a bookmark with no step. */
  readonly notReached?: () => Micros;
  /** Gives the most that the next read may take. It may throw to put the read off, and nothing is lost by that. */
  readonly beforeRead?: () => number;
  /** Hears how many more bytes have been read. */
  readonly onRead?: (bytes: number) => void;
  /** Sees every observation as it is read, those taken in an earlier reading too. */
  readonly onObservation?: (observation: Observation, path: string) => void;
}

/** Observations in order, to which more may be added. It is read only as far as they are asked for. */
export abstract class Track {
  readonly path: string;
  readonly bookmark: Bookmark;
  /** Why the latest attempt to read it failed. */
  problem: string | undefined;
  /** Whether any of it has been read. */
  abstract readonly isBegun: boolean;

  constructor(path: string, bookmark: Bookmark) {
    this.path = path;
    this.bookmark = bookmark;
  }

  /** Lets the next `peek` look for what has been written since. */
  abstract refresh(): void;
  abstract peek(): Observation | undefined;
  /** Moves the bookmark past what `peek` gave, and returns what `recall` needs to do so again. */
  abstract take(): Bookmark;
  abstract recall(taken: Bookmark): void;
  /** The first observation still to come that fits. Everything before it is held in memory. */
  abstract lookAhead(fits: (observation: Observation) => boolean): Observation | undefined;
  /** Declares that the agent has stopped writing. Call it when `peek` finds nothing. */
  finish(): void {}
}
