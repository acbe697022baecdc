import type { Micros } from "../core/events.ts";
import type { SessionRef, Signal } from "../core/signals.ts";
import { sessionKey } from "../core/signals.ts";
import type { Entry, HookEntry } from "../pipeline/intake.ts";
import type { Pipeline } from "../pipeline/pipeline.ts";
import { SILENCE } from "../scopes/index.ts";
import { bookmarkAt } from "./bookmark.ts";
import { Claims } from "./claims.ts";
import {
  type FollowState,
  has,
  hasOnlyItsTime,
  isBoundary,
  newFollowState,
  noteHook,
  startOf,
} from "./follow-state.ts";
import { FollowedSession, type Limit } from "./followed-session.ts";
import { recorded } from "./format.ts";
import { openHomes } from "./formats.ts";
import { type HomeDirectory, MISSING, statOf, storedPath } from "./home-directory.ts";
import { type AgentHomes, agentHomes } from "./homes.ts";
import { Pace } from "./pace.ts";

const SECOND = 1e6;
/** A row can reach the disk this long after the hook that follows it. Claude Code's terminal takes 0.1 s. */
const ROW_LAG = SECOND;
/** A hook can arrive this long after the row that precedes it. */
const HOOK_LAG = 0.3 * SECOND;
/** pi's posts wait in a queue, which a busy machine can hold up this long. */
const QUEUE_LAG = 10 * SECOND;
const SLOWEST_POLL = 30 * SECOND;
const KEPT_AFTER_END = 10 * SECOND;
const HOOKS_BETWEEN_READS = 256;
const ROWS_HELD_BACK = 64;
const LONG_FILE_BYTES = 4 * 2 ** 20;
const UNAVAILABLE = "transcript_unavailable";

export interface FollowerOptions {
  /** Default: each agent's own home. */
  readonly homes?: AgentHomes;
  /** Takes each entry, in order, to apply. */
  readonly deliver: (entry: Entry) => void;
  readonly restore?: readonly FollowState[];
  /**
   * For hooks that wait for their answers: reading is then done in slices. It tells whether one of a session's
   * hooks is waiting for the rows before it, which no later row may overtake.
   */
  readonly isHeld?: (session: SessionRef) => boolean;
}

function limitOfPoll({ ended, hookAt, runKeys }: FollowState, silence: Micros): Limit {
  // What follows a session's end belongs to a later process.
  if (ended) return { until: hookAt };
  const now = hookAt + silence - HOOK_LAG;
  // With no keys, a row that overtook hooks still on their way would be taken for a gap in them.
  const mayBeQueued = runKeys.length === 0 && silence < QUEUE_LAG;
  return { until: mayBeQueued ? Math.min(hookAt, now) : now, now };
}

/** Joins sessions' hooks with their agents' own files, which may still be growing. It has no clock of its own. */
export class TranscriptFollower {
  readonly #pipeline: Pipeline;
  readonly #homes: Map<string, HomeDirectory>;
  readonly #deliver: (entry: Entry) => void;
  readonly #isHeld: FollowerOptions["isHeld"];
  readonly #pace = new Pace();
  readonly #sessions = new Map<string, FollowedSession>();
  readonly #claims = new Claims();
  #polledAt: Micros = 0;

  constructor(pipeline: Pipeline, options: FollowerOptions) {
    const { homes = agentHomes(), deliver, restore = [] } = options;
    this.#isHeld = options.isHeld;
    this.#pipeline = pipeline;
    this.#homes = openHomes(homes, true);
    this.#deliver = deliver;
    for (const state of structuredClone(restore)) this.#follow(state);
  }

  /** Call it before applying a hook. A hook with a made-up time is returned with its row's, if it has one. */
  before(hook: HookEntry): HookEntry {
    const followed = this.#sessionOf(hook);
    if (!followed) return hook;
    if (hook.observation.timeInferred && !followed.state.lost && hasOnlyItsTime(hook.observation)) {
      this.#lose(followed, "the hooks have no times to line it up with");
    }
    const entry =
      hook.observation.timeInferred && !followed.state.lost ? this.#retimed(followed, hook) : hook;
    const { observation } = entry;
    const { state } = followed;
    // A replay has no timer, so its hooks are the clock.
    const heardAt = entry.heardAt ?? observation.at;
    if (!this.#isHeld && !observation.timeInferred && Math.abs(heardAt - this.#polledAt) > 5 * SECOND)
      this.poll(heardAt, followed);

    this.#expect(followed);
    if (isBoundary(state, observation)) {
      this.#read(followed, { until: observation.at, boundary: observation }, has(observation, "session.end"));
    } else if (
      ++followed.hooksSinceRead >= HOOKS_BETWEEN_READS ||
      heardAt - state.heardAt >= SILENCE.stoppedRun
    ) {
      this.#read(followed, { until: observation.at - HOOK_LAG });
    }
    return entry;
  }

  /**
   * As `before`, for one slice of work. If that is not enough, call it again before applying the hook. A session
   * that is new here is not read yet, so that its hook can be stored before any of its rows.
   */
  tryBefore(hook: HookEntry): boolean {
    return this.#pace.slice(() => this.before(hook), this.#sessions.has(sessionKey(hook.session)));
  }

  /** As `poll`, for one slice of work. Tells whether that was enough. */
  tryPoll(now: Micros): boolean {
    return this.#pace.slice(() => this.poll(now));
  }

  /** Call it after applying a hook. */
  after(hook: HookEntry): void {
    const followed = this.#sessions.get(sessionKey(hook.session));
    if (!followed) return;
    this.#noteHook(followed, hook);
    if (followed.state.sawRun && !followed.state.lost && !followed.hasHome) this.#lose(followed);
  }

  /** Reads what has been written since. An idle session is looked at less and less often. */
  poll(now: Micros, except?: FollowedSession): void {
    this.#polledAt = now;
    for (const [key, followed] of this.#sessions) {
      const { state } = followed;
      const silence = now - state.heardAt;
      if (now < followed.nextPollAt || followed === except || this.#isHeld?.(state.session)) continue;
      if (state.sawRun && !state.lost) this.#read(followed, limitOfPoll(state, silence));
      followed.nextPollAt = now + Math.min(silence / 4, SLOWEST_POLL);
      if (silence > (state.ended ? KEPT_AFTER_END : SILENCE.busySession)) this.#sessions.delete(key);
    }
  }

  /** No more hooks will come. Reads to the end the files of sessions that did not end. */
  finish(): void {
    for (const followed of this.#sessions.values()) {
      if (!followed.state.ended) this.#read(followed, { until: Number.POSITIVE_INFINITY }, true);
    }
    this.#sessions.clear();
  }

  /** Learns of a hook that was held after the snapshot, and whose session's rows come before it in the journal. */
  recallHeld(hook: HookEntry): void {
    if (!this.#sessions.has(sessionKey(hook.session))) this.#sessionOf(hook);
  }

  /** Learns from an entry that was applied after the snapshot, so that no row is delivered twice. */
  recall(entry: HookEntry): void {
    if (entry.observation.source === "hook") {
      const followed = this.#sessionOf(entry);
      if (followed) this.#noteHook(followed, entry);
      return;
    }
    const followed = this.#sessions.get(sessionKey(entry.session));
    if (!followed) return;
    const [signal] = entry.observation.signals;
    if (signal?.type === "mark" && signal.name === UNAVAILABLE) followed.state.lost = true;
    if (!entry.bookmark) return;
    const { path, ...bookmark } = entry.bookmark;
    Object.assign(followed.files.add(path).bookmark, { step: undefined }, bookmark);
  }

  /** Someone else has traced the session since, so its rows from then are not ours to fill in. */
  forget(session: SessionRef): void {
    this.#sessions.delete(sessionKey(session));
  }

  snapshot(): FollowState[] {
    return [...this.#sessions.values()].map(({ state }) => structuredClone(state));
  }

  #follow(state: FollowState): FollowedSession | undefined {
    const home = this.#homes.get(state.session.agent);
    if (!home) return undefined;
    const followed = new FollowedSession(state, {
      home,
      report: this.#pipeline.report,
      claim: this.#claims.forSession(sessionKey(state.session)),
      beforeRead: this.#pace.beforeRead,
      onRead: this.#pace.onRead,
      notReached: () => {
        const open = this.#pipeline.engine.sessionStatus(state.session);
        return Math.max(open?.lastKnownAt ?? 0, state.hookAt) + ROW_LAG;
      },
    });
    this.#sessions.set(sessionKey(state.session), followed);
    return followed;
  }

  #sessionOf(hook: HookEntry): FollowedSession | undefined {
    const followed = this.#sessions.get(sessionKey(hook.session)) ?? this.#follow(this.#firstState(hook));
    if (followed) this.#addNamedFile(followed, hook);
    return followed;
  }

  #firstState({ session, observation, heardAt }: HookEntry): FollowState {
    // A session that we join midway is filled in from where we last knew it.
    const known = this.#pipeline.engine.sessionStatus(session);
    const from = startOf(observation) ?? known?.clock ?? 0;
    return newFollowState(session, observation, {
      from,
      heardAt: heardAt ?? observation.at,
      isResumed: (known?.nextRunSeq ?? 0) > 0,
    });
  }

  #addNamedFile(
    { context, files, state }: FollowedSession,
    { observation, heardAt, transcriptPath }: HookEntry,
  ): void {
    const path = transcriptPath === undefined ? undefined : context.home.locate(transcriptPath);
    if (path === undefined || files.files.has(path)) return;
    if (observation.subagentId === undefined) state.mainPath ??= path;
    // A resumed session's file is all history if nothing was written since, and need not be read at all.
    const stats = startOf(observation) === observation.at ? statOf(path) : undefined;
    const isLive = heardAt !== undefined || (this.#isHeld && (stats?.size ?? 0) > LONG_FILE_BYTES);
    if (stats && stats.mtimeMs * 1000 <= observation.at && isLive)
      state.bookmarks[path] = bookmarkAt(stats.size);
    files.add(path);
  }

  #noteHook(followed: FollowedSession, { observation, heardAt = observation.at }: HookEntry): void {
    noteHook(followed.state, observation, heardAt);
    followed.nextPollAt = Math.min(followed.nextPollAt || Number.POSITIVE_INFINITY, heardAt + HOOK_LAG);
  }

  #retimed(followed: FollowedSession, hook: HookEntry): HookEntry {
    const { hookAt } = followed.state;
    followed.refresh();
    const { observation } = hook;
    const found = followed.timeOf(observation) ?? (hookAt === 0 ? followed.main?.peek()?.at : undefined);
    const at = found === undefined && hookAt === 0 ? observation.at : Math.max(found ?? 0, hookAt + 1);
    // Silence is still measured on the made-up clock, on which there is none.
    return { ...hook, heardAt: hook.heardAt ?? observation.at, observation: { ...observation, at } };
  }

  /** Tells the engine to let ends wait for the transcript, unless it knows. */
  #expect(followed: FollowedSession): void {
    const { session, lost } = followed.state;
    if (lost || !followed.hasHome) return;
    const open = this.#pipeline.engine.sessionStatus(session);
    if (open?.readUpTo === undefined) this.#tell(followed, { type: "transcript", following: true });
  }

  #read(followed: FollowedSession, limit: Limit, isLast = false): void {
    const { state } = followed;
    if (state.lost) return;
    if (this.#isHeld) this.#releaseFilledIn(followed, limit);
    followed.refresh();
    const pass = (): void =>
      followed.read(limit, (observation, { path, bookmark }) => {
        this.#expect(followed);
        this.#deliver({
          session: state.session,
          observation: this.#pipeline.mask(observation),
          heardAt: state.heardAt,
          bookmark: { path, ...bookmark },
        });
      });
    pass();
    if (isLast) {
      followed.files.finish();
      pass();
    }

    followed.hooksSinceRead = 0;
    followed.progress = { rows: 0, latest: 0, earlier: 0 };
    this.#markUnreadable(followed);

    const { now = limit.until } = limit;
    const isOverdue = isLast ? state.sawRun : now - (state.repliedAt ?? now) > ROW_LAG;
    if (isOverdue && (!followed.main || followed.main.problem)) return this.#lose(followed);
    const open = this.#pipeline.engine.sessionStatus(state.session);
    const readUpTo = Math.min(limit.until, now - ROW_LAG);
    if (open?.readUpTo === undefined || (isLast && limit.boundary)) return;
    // Rows that came after the session's end have reopened it only to be counted.
    if (state.ended || isLast) this.#tell(followed, { type: "transcript", following: false });
    else if (open.readUpTo < Math.min(readUpTo, open.lastKnownAt))
      this.#tell(followed, { type: "transcript", following: true, readUpTo });
  }

  /** Lets a long history be written as it is read, a slice behind, so that it is neither held nor written at once. */
  #releaseFilledIn(followed: FollowedSession, { until }: Limit): void {
    const { rows, latest, earlier } = followed.progress;
    if (rows < ROWS_HELD_BACK) return;
    followed.progress = { rows: 0, latest, earlier: latest };
    const readUpTo = Math.min(earlier, until - ROW_LAG);
    const open = this.#pipeline.engine.sessionStatus(followed.state.session);
    if (readUpTo > (open?.readUpTo ?? readUpTo))
      this.#tell(followed, { type: "transcript", following: true, readUpTo });
  }

  /** A main file of which nothing was read is left to `#lose`: its session then has no sums to be short. */
  #markUnreadable(followed: FollowedSession): void {
    for (const file of followed.files.newlyUnreadable()) {
      const isMain = file === followed.main;
      if (isMain && file.bytesRead === 0) continue;
      // Codex moves a rollout when its thread is archived, and writes no more to it.
      const { state, context } = followed;
      if (file.problem === MISSING && (state.ended || !isMain || context.home.find(state.session.sessionId)))
        continue;
      const message = `${storedPath(file.path)} cannot be followed: ${file.problem}.`;
      if (!isMain) this.#pipeline.report({ code: UNAVAILABLE, message });
      this.#tell(followed, { type: "gap", reason: "transcript_unreadable" });
    }
  }

  #lose(followed: FollowedSession, cause = followed.main?.problem): void {
    const { state } = followed;
    state.lost = true;
    const reason =
      cause ??
      (followed.hasHome ? "it was not found in the agent's home" : "the agent's home does not exist");
    const { agent, sessionId } = state.session;
    const file = state.mainPath === undefined ? "" : ` ${storedPath(state.mainPath)}`;
    const message = `The ${agent} session ${sessionId} is traced from its hooks alone. Its transcript${file} is unavailable: ${reason}.`;
    this.#pipeline.report({ code: UNAVAILABLE, message });
    this.#tell(
      followed,
      { type: "mark", name: UNAVAILABLE, reason, onSession: true },
      { type: "transcript", following: false },
    );
  }

  #tell({ state }: FollowedSession, ...signals: Signal[]): void {
    this.#deliver({
      session: state.session,
      observation: recorded(state.hookAt, {}, ...signals),
      heardAt: state.heardAt,
    });
  }
}
