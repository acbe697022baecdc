import { hash } from "node:crypto";
import type { Micros } from "../core/events.ts";
import { type Observation, wrap } from "../core/signals.ts";
import type { Pipeline } from "../pipeline/pipeline.ts";
import { sessionKey } from "../scopes/session-store.ts";
import { recorded } from "./format.ts";
import type { PastSession } from "./past-sessions.ts";
import { SessionFiles } from "./session-files.ts";
import type { Bookmark } from "./transcript-file.ts";

/** Observations between two chances for exporters to catch up. Scopes are written one such batch behind. */
const BATCH = 512;
const MAX_CLAIMS = 200_000;

/** What an import remembers for the next. It holds no content. */
export interface ImportState {
  readonly sessions: Record<string, { bytes: number; closed: boolean; bookmarks: Record<string, Bookmark> }>;
  /** Hashes of the ids of model calls and of the sessions that made them, in pairs. */
  readonly claims: readonly (readonly [number, number])[];
}

export interface ImportSettings {
  /** A session that was active after this time may go on, so it is left open for the next import. */
  readonly openAfter?: Micros;
  readonly restore?: ImportState;
  readonly onProgress?: (bytes: number) => void;
}

/** 52 bits, which a number holds exactly. */
const hashOf = (id: string): number => Number.parseInt(hash("sha1", id).slice(0, 13), 16);

/** Turns past sessions into scopes, one session at a time, so that memory follows the largest and not the sum. */
export class Importer {
  readonly #pipeline: Pipeline;
  readonly #settings: ImportSettings;
  readonly #sessions: ImportState["sessions"];
  /** Older forks and resumes copy rows with no mark, so only an id that another session used shows a copy. */
  readonly #claims: Map<number, number>;

  constructor(pipeline: Pipeline, settings: ImportSettings = {}) {
    this.#pipeline = pipeline;
    this.#settings = settings;
    this.#sessions = structuredClone(settings.restore?.sessions ?? {});
    this.#claims = new Map(settings.restore?.claims);
  }

  async import(past: PastSession): Promise<void> {
    const pipeline = this.#pipeline;
    const session = pipeline.sessionRef(past.agent, past.sessionId);
    const key = sessionKey(session);
    const mayGoOn = past.lastAt > (this.#settings.openAfter ?? Number.POSITIVE_INFINITY);
    const known = this.#sessions[key] ?? { bytes: 0, closed: false, bookmarks: {} };
    if (known.bytes === past.bytes && (known.closed || mayGoOn))
      return this.#settings.onProgress?.(past.bytes);
    this.#sessions[key] = { bytes: past.bytes, closed: !mayGoOn, bookmarks: known.bookmarks };

    const owner = hashOf(key);
    const files = new SessionFiles(
      { home: past.home, report: pipeline.report, claim: (id) => this.#claim(id, owner) },
      known.bookmarks,
    );
    for (const path of past.paths) files.add(path);
    // A pause in a past session proves nothing that its rows do not, so no silence is measured.
    const apply = (observation: Observation): void =>
      pipeline.apply({ session, observation: pipeline.mask(observation), heardAt: 0 });
    const release = (readUpTo: Micros): void =>
      apply(recorded(readUpTo, {}, { type: "transcript", following: true, readUpTo }));
    let [count, earlier, latest, reported] = [0, 0, 0, 0];
    const progress = (bytes: number): void => {
      this.#settings.onProgress?.(bytes - reported);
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
        await pipeline.exporters.call("ready");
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
    await pipeline.exporters.call("ready");
  }

  snapshot(): ImportState {
    return { sessions: this.#sessions, claims: [...this.#claims] };
  }

  #claim(id: string, owner: number): boolean {
    const claim = hashOf(id);
    const first = this.#claims.get(claim);
    if (first !== undefined) return first === owner;
    // A copy is read soon after its source, since both begin at the same time.
    if (this.#claims.size >= MAX_CLAIMS) this.#claims.clear();
    this.#claims.set(claim, owner);
    return true;
  }
}
