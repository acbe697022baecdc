import type { Micros } from "../core/events.ts";
import { type Observation, wrap } from "../core/signals.ts";
import type { Pipeline } from "../pipeline/pipeline.ts";
import { sessionKey } from "../scopes/session-store.ts";
import { Claims, type SavedClaims } from "./claims.ts";
import { recorded } from "./format.ts";
import type { PastSession } from "./past-sessions.ts";
import { SessionFiles } from "./session-files.ts";
import type { Bookmark } from "./transcript-file.ts";

/** Observations between two chances for exporters to catch up. Scopes are written one such batch behind. */
const BATCH = 512;

/** What an import remembers for the next. It holds no content. */
export interface ImportState {
  readonly sessions: Record<string, { bytes: number; closed: boolean; bookmarks: Record<string, Bookmark> }>;
  readonly claims: SavedClaims;
}

export interface SessionSettings {
  /** `false` where no output would show content, which saves masking it. */
  readonly content?: boolean;
  /** Hears of further bytes that have been read. */
  readonly onProgress?: (bytes: number) => void;
}

/** Turns past sessions into scopes, one session at a time, so that memory follows the largest and not the sum. */
export class Importer {
  readonly #pipeline: Pipeline;
  readonly #openAfter: Micros;
  #stopped = false;
  readonly #sessions: ImportState["sessions"];
  readonly #claims: Claims;

  /** A session that was active after `openAfter` may go on, so it is left open for the next import. */
  constructor(pipeline: Pipeline, openAfter: Micros = Number.POSITIVE_INFINITY, restore?: ImportState) {
    this.#pipeline = pipeline;
    this.#openAfter = openAfter;
    this.#sessions = structuredClone(restore?.sessions ?? {});
    this.#claims = new Claims(restore?.claims);
  }

  async import(past: PastSession, { content, onProgress }: SessionSettings = {}): Promise<void> {
    const pipeline = this.#pipeline;
    const session = pipeline.sessionRef(past.agent, past.sessionId);
    const key = sessionKey(session);
    const mayGoOn = past.lastAt > this.#openAfter;
    const known = this.#sessions[key] ?? { bytes: 0, closed: false, bookmarks: {} };
    if (known.bytes === past.bytes && (known.closed || mayGoOn)) return onProgress?.(past.bytes);
    this.#sessions[key] = { bytes: past.bytes, closed: !mayGoOn, bookmarks: known.bookmarks };

    const files = new SessionFiles(
      { home: past.home, report: pipeline.report, claim: this.#claims.forSession(key) },
      known.bookmarks,
    );
    for (const path of past.paths) files.add(path);
    // A pause in a past session proves nothing that its rows do not, so no silence is measured.
    const apply = (observation: Observation): void =>
      pipeline.apply({ session, observation: pipeline.mask(observation, content), heardAt: 0 });
    const release = (readUpTo: Micros): void =>
      apply(recorded(readUpTo, {}, { type: "transcript", following: true, readUpTo }));
    let [count, earlier, latest, reported] = [0, 0, 0, 0];
    const progress = (bytes: number): void => {
      onProgress?.(bytes - reported);
      reported = bytes;
    };

    for (const isLast of mayGoOn ? [false] : [false, true]) {
      if (isLast) files.finish();
      for (let head = files.peek(); head; head = files.peek()) {
        const { file, observation } = head;
        file.take();
        if (count++ === 0) {
          const start = {
            type: "session.start",
            details: wrap("cwd", past.cwd),
            inferred: "start_not_reported",
          } as const;
          apply(
            recorded(observation.since ?? observation.at, {}, { type: "transcript", following: true }, start),
          );
        }
        apply(observation);
        latest = Math.max(latest, observation.at);
        if (count % BATCH !== 0) continue;
        release(earlier);
        earlier = latest;
        progress([...files.files.values()].reduce((sum, { bytesRead }) => sum + bytesRead, 0));
        if (!(await this.#breathe())) return;
      }
    }

    for (const { problem } of files.files.values()) {
      if (problem)
        pipeline.report({
          code: "transcript_unavailable",
          message: `A ${past.agent} transcript was skipped: ${problem}.`,
        });
    }
    const open = pipeline.engine.sessions.open.get(key);
    if (open && mayGoOn) release(latest);
    else if (open) pipeline.engine.close(open, "end_of_transcript");
    progress(past.bytes);
    await this.#breathe();
  }

  stop(): void {
    this.#stopped = true;
  }

  /** Files are read synchronously, so exporters, signals and timers get their turn here. */
  async #breathe(): Promise<boolean> {
    await new Promise(setImmediate);
    await this.#pipeline.exporters.call("ready");
    return !this.#stopped;
  }

  snapshot(): ImportState {
    return { sessions: this.#sessions, claims: this.#claims.snapshot() };
  }
}
