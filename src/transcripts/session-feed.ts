import type { Micros } from "../core/events.ts";
import type { Signal } from "../core/signals.ts";
import type { Entry } from "../pipeline/intake.ts";
import type { Pipeline } from "../pipeline/pipeline.ts";
import { type FollowState, SECOND } from "./follow-state.ts";
import { FollowedSession, type Limit } from "./followed-session.ts";
import { recorded } from "./format.ts";
import { MISSING, statOf, storedPath } from "./home-directory.ts";
import type { Source, TrackContext } from "./source.ts";

/** A row can reach the disk this long after the hook that follows it. A terminal interface has taken 0.1 s. */
const ROW_LAG = SECOND;
const ROWS_HELD_BACK = 64;
export const UNAVAILABLE = "transcript_unavailable";

interface FeedOptions extends Pick<TrackContext, "claim" | "beforeRead" | "onRead"> {
  readonly source: Source;
  readonly pipeline: Pipeline;
  readonly deliver: (entry: Entry) => void;
  /** Hooks wait for their answers, so reading is done in slices. */
  readonly isSliced: boolean;
}

/** Feeds a followed session's rows to the engine, and tells it how far they have come and when they cannot be had. */
export class SessionFeed extends FollowedSession {
  /** On the clock of arrivals. */
  nextPollAt: Micros = 0;
  hooksSinceRead = 0;
  /** Without one there is nothing to wait for. */
  readonly hasHome: boolean;
  readonly #pipeline: Pipeline;
  readonly #deliver: FeedOptions["deliver"];
  readonly #isSliced: boolean;
  /** While a long stretch is filled in: the rows since the engine last heard how far, and the times up to and before them. */
  #progress = { rows: 0, latest: 0, earlier: 0 };

  constructor(state: FollowState, { source, pipeline, deliver, isSliced, ...context }: FeedOptions) {
    const notReached = (): Micros =>
      Math.max(pipeline.engine.sessionStatus(state.session)?.lastKnownAt ?? 0, state.hookAt) + ROW_LAG;
    super(state, source, { ...context, report: pipeline.report, notReached });
    this.hasHome = source.paths.some(statOf);
    this.#pipeline = pipeline;
    this.#deliver = deliver;
    this.#isSliced = isSliced;
  }

  /** Tells the engine to let ends wait for the transcript, unless it knows. */
  expect(): void {
    const { session, lost } = this.state;
    if (lost || !this.hasHome) return;
    const open = this.#pipeline.engine.sessionStatus(session);
    if (open?.readUpTo === undefined) this.#tell({ type: "transcript", following: true });
  }

  read(limit: Limit, isLast = false): void {
    const { state } = this;
    if (state.lost) return;
    if (this.#isSliced) this.#releaseFilledIn(limit);
    this.refresh();
    const pass = (): void =>
      this.passRows(limit, (observation, bookmark) => {
        this.#progress.rows++;
        this.#progress.latest = Math.max(this.#progress.latest, observation.at);
        this.expect();
        this.#deliver({
          session: state.session,
          observation: this.#pipeline.mask(observation),
          heardAt: state.heardAt,
          bookmark,
        });
      });
    pass();
    if (isLast) {
      this.files.finish();
      pass();
    }

    this.hooksSinceRead = 0;
    this.#progress = { rows: 0, latest: 0, earlier: 0 };
    this.#markUnreadable();

    const { now = limit.until } = limit;
    const isOverdue = isLast ? state.sawRun : now - (state.repliedAt ?? now) > ROW_LAG;
    if (isOverdue && (!this.main || this.main.problem)) return this.lose();
    const open = this.#pipeline.engine.sessionStatus(state.session);
    const readUpTo = Math.min(limit.until, now - ROW_LAG);
    if (open?.readUpTo === undefined || (isLast && limit.boundary)) return;
    // Rows that came after the session's end have reopened it only to be counted.
    if (state.ended || isLast) this.#tell({ type: "transcript", following: false });
    else if (open.readUpTo < Math.min(readUpTo, open.lastKnownAt))
      this.#tell({ type: "transcript", following: true, readUpTo });
  }

  /** Lets a long history be written as it is read, a slice behind, so that it is neither held nor written at once. */
  #releaseFilledIn({ until }: Limit): void {
    const { rows, latest, earlier } = this.#progress;
    if (rows < ROWS_HELD_BACK) return;
    this.#progress = { rows: 0, latest, earlier: latest };
    const readUpTo = Math.min(earlier, until - ROW_LAG);
    const open = this.#pipeline.engine.sessionStatus(this.state.session);
    if (readUpTo > (open?.readUpTo ?? readUpTo))
      this.#tell({ type: "transcript", following: true, readUpTo });
  }

  /** A main file of which nothing was read is left to `lose`: its session then has no sums to be short. */
  #markUnreadable(): void {
    for (const file of this.files.newlyUnreadable()) {
      const isMain = file === this.main;
      if (isMain && !file.isBegun) continue;
      // A file that was moved when its session was archived gets no more rows.
      const { state, source } = this;
      if (file.problem === MISSING && (state.ended || !isMain || source.find(state.session.sessionId)))
        continue;
      const message = `${storedPath(file.path)} cannot be followed: ${file.problem}.`;
      if (!isMain) this.#pipeline.report({ code: UNAVAILABLE, message });
      this.#tell({ type: "gap", reason: "transcript_unreadable" });
    }
  }

  lose(cause = this.main?.problem): void {
    const { state } = this;
    state.lost = true;
    const reason =
      cause ?? (this.hasHome ? "it was not found in the agent's home" : "the agent's home does not exist");
    const { agent, sessionId } = state.session;
    const file = state.mainPath === undefined ? "" : ` ${storedPath(state.mainPath)}`;
    const message = `The ${agent} session ${sessionId} is traced from its hooks alone. Its transcript${file} is unavailable: ${reason}.`;
    this.#pipeline.report({ code: UNAVAILABLE, message });
    this.#tell(
      { type: "mark", name: UNAVAILABLE, reason, onSession: true },
      { type: "transcript", following: false },
    );
  }

  #tell(...signals: Signal[]): void {
    const { state } = this;
    this.#deliver({
      session: state.session,
      observation: recorded(state.hookAt, {}, ...signals),
      heardAt: state.heardAt,
    });
  }
}
