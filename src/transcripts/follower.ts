import type { Micros } from "../core/events.ts";
import type { SessionRef, Signal } from "../core/signals.ts";
import type { Entry, HookEntry } from "../pipeline/intake.ts";
import type { Pipeline } from "../pipeline/pipeline.ts";
import { SILENCE } from "../scopes/limits.ts";
import { sessionKey } from "../scopes/session-store.ts";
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
const UNAVAILABLE = "transcript_unavailable";

export interface FollowerOptions {
  /** Default: each agent's own home. */
  readonly homes?: AgentHomes;
  /** Takes each entry, in order, to apply. */
  readonly deliver: (entry: Entry) => void;
  readonly restore?: readonly FollowState[];
  /** For hooks that wait for their answers. What a larger file held before the first of them is not read. */
  readonly maxHistoryBytes?: number;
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
  readonly #maxHistoryBytes: number | undefined;
  readonly #sessions = new Map<string, FollowedSession>();
  readonly #claims = new Claims();
  #polledAt: Micros = 0;

  constructor(pipeline: Pipeline, options: FollowerOptions) {
    const { homes = agentHomes(), deliver, restore = [] } = options;
    this.#maxHistoryBytes = options.maxHistoryBytes;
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
    if (!observation.timeInferred && Math.abs(heardAt - this.#polledAt) > 5 * SECOND)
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
      if (now < followed.nextPollAt || followed === except) continue;
      followed.nextPollAt = now + Math.min(silence / 4, SLOWEST_POLL);
      if (state.sawRun && !state.lost) this.#read(followed, limitOfPoll(state, silence));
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
    Object.assign(followed.files.add(path).bookmark, bookmark);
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
    });
    this.#sessions.set(sessionKey(state.session), followed);
    return followed;
  }

  #sessionOf(hook: HookEntry): FollowedSession | undefined {
    const followed = this.#sessions.get(sessionKey(hook.session)) ?? this.#follow(this.#firstState(hook));
    if (followed) this.#addNamedFile(followed, hook);
    return followed;
  }

  #firstState({ session, observation, heardAt, transcriptPath }: HookEntry): FollowState {
    const { open, closed } = this.#pipeline.engine.sessions;
    const key = sessionKey(session);
    // A session that we join midway is filled in from where we last knew it.
    const known = open.get(key) ?? closed.get(key);
    const from = startOf(observation) ?? known?.clock ?? 0;
    const state = newFollowState(session, observation, {
      from,
      heardAt: heardAt ?? observation.at,
      isResumed: (known?.nextRunSeq ?? 0) > 0,
    });
    const isUnknown = from === 0 && observation.subagentId === undefined;
    const bookmarks = isUnknown ? this.#longHistory(session, transcriptPath) : undefined;
    if (!bookmarks) return state;
    const message = `A ${session.agent} session was joined midway, and is too long to fill in. turnscope import reads its earlier part.`;
    this.#pipeline.report({ code: "history_skipped", message });
    return { ...state, from: observation.at, bookmarks, mainPath: Object.keys(bookmarks)[0] };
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
    const isLive =
      heardAt !== undefined || (stats?.size ?? 0) > (this.#maxHistoryBytes ?? Number.POSITIVE_INFINITY);
    if (stats && stats.mtimeMs * 1000 <= observation.at && isLive)
      state.bookmarks[path] = { start: stats.size, taken: 0 };
    files.add(path);
  }

  /** A bookmark at the end of a file that would hold up every hook while it was read. */
  #longHistory({ agent }: SessionRef, named: string | undefined): FollowState["bookmarks"] | undefined {
    if (this.#maxHistoryBytes === undefined || named === undefined) return undefined;
    const path = this.#homes.get(agent)?.locate(named);
    const size = (path && statOf(path)?.size) || 0;
    return path && size > this.#maxHistoryBytes ? { [path]: { start: size, taken: 0 } } : undefined;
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
    const open = this.#pipeline.engine.sessions.open.get(sessionKey(session));
    if (open?.readUpTo === undefined) this.#tell(followed, { type: "transcript", following: true });
  }

  #read(followed: FollowedSession, limit: Limit, isLast = false): void {
    const { state } = followed;
    if (state.lost) return;
    followed.hooksSinceRead = 0;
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

    this.#markUnreadable(followed);

    const { now = limit.until } = limit;
    const isOverdue = isLast ? state.sawRun : now - (state.repliedAt ?? now) > ROW_LAG;
    if (isOverdue && (!followed.main || followed.main.problem)) return this.#lose(followed);
    const open = this.#pipeline.engine.sessions.open.get(sessionKey(state.session));
    const readUpTo = Math.min(limit.until, now - ROW_LAG);
    if (open?.readUpTo === undefined || (isLast && limit.boundary)) return;
    // Rows that came after the session's end have reopened it only to be counted.
    if (state.ended || isLast) this.#tell(followed, { type: "transcript", following: false });
    else if (open.readUpTo < Math.min(readUpTo, open.lastKnownAt))
      this.#tell(followed, { type: "transcript", following: true, readUpTo });
  }

  /** A main file of which nothing was read is left to `#lose`: its session then has no sums to be short. */
  #markUnreadable(followed: FollowedSession): void {
    for (const file of followed.files.newlyUnreadable()) {
      const isMain = file === followed.main;
      if (isMain && file.bytesRead === 0) continue;
      // Codex moves a rollout when its thread is archived, and writes no more to it.
      if (file.problem === MISSING && (followed.state.ended || !isMain)) continue;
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
