import type { Attributes, Micros, TraceParent } from "../core/events.ts";
import { hasOwnId, type Observation, type SessionRef } from "../core/signals.ts";
import { dispatch } from "./dispatch.ts";
import { LIMITS, SILENCE, SWEEP_INTERVAL, TWIN_WINDOW } from "./limits.ts";
import { keepUnsettled, tieLooseEnds } from "./run-status.ts";
import { SessionStore, sessionKey } from "./session-store.ts";
import { expire, stopLingering } from "./sessions.ts";
import { closeSession } from "./settlement.ts";
import type { Effects, Session, Step } from "./state.ts";
import { sweepRequests } from "./wire-calls.ts";

/** What the caller knows about an observation. */
export interface Circumstances {
  readonly attributes?: Attributes;
  readonly parent?: TraceParent;
  /** When it arrived, if the sender's own clock is not to be trusted with silences. */
  readonly heardAt?: Micros;
}

/** Signals in, scope events out. It has no clock, randomness or I/O, so equal input gives equal events. */
export class ScopeEngine {
  readonly sessions = new SessionStore();
  readonly effects: Effects;
  /** When silent sessions were last looked for. */
  sweptAt: Micros = 0;
  /** The same for each tenant whose own hooks have prompted a look since. */
  readonly tenantsSweptAt = new Map<string, Micros>();
  /** Hears of each session that may have changed. Must not throw. */
  onChange = (_session: SessionRef): void => {};

  constructor(effects: Effects) {
    this.effects = effects;
  }

  observe(ref: SessionRef, observation: Observation, circumstances: Circumstances = {}): void {
    const session = this.sessions.take(ref);
    const fromHook = observation.source === "hook";
    const heardAt = circumstances.heardAt ?? observation.at;
    if (heardAt - session.heardAt >= SILENCE.stoppedRun && session.root) {
      // The transcript is still being followed if silence closes the scope.
      const { readUpTo } = session;
      this.#expireAt(session, heardAt);
      session.readUpTo ??= readUpTo;
    }
    if (fromHook || heardAt > session.heardAt) session.heardAt = heardAt;
    const { attributes } = circumstances;
    session.attributes ??= this.effects.attributes;
    if (attributes) session.attributes = { ...session.attributes, ...attributes };

    if (fromHook && followsTwin(session, observation)) this.effects.counts.repeats++;
    else {
      const step = this.#step(session, observation, circumstances.parent);
      if (observation.signals[0]?.type !== "transcript")
        session.lastKnownAt = Math.max(session.lastKnownAt, step.at);
      stopLingering(step);
      for (const signal of observation.signals) {
        tieLooseEnds(step, signal);
        dispatch(step, signal);
      }
      sweepRequests(step);
    }
    this.#enforceLimits(session);
    this.onChange(session);
    if (fromHook) this.#expireTenant(session.tenant, heardAt);
  }

  /** Closes what has been silent for too long at `now`. */
  expire(now: Micros): void {
    this.sweptAt = now;
    this.tenantsSweptAt.clear();
    this.#expireAll(this.sessions.open.values(), now);
  }

  /** For a change of clocks: every session but one counts as heard at `now`. */
  restartSilences(now: Micros, except: SessionRef): void {
    for (const [key, session] of this.sessions.open) if (key !== sessionKey(except)) session.heardAt = now;
  }

  /** A hook's time may be its sender's word, which says nothing of how long other tenants have been silent. */
  #expireTenant(tenant: string | undefined, now: Micros): void {
    const { tenantsSweptAt } = this;
    if (Math.abs(now - (tenantsSweptAt.get(tenant ?? "") ?? this.sweptAt)) < SWEEP_INTERVAL) return;
    if (tenantsSweptAt.size >= LIMITS.openSessions) tenantsSweptAt.clear();
    tenantsSweptAt.set(tenant ?? "", now);
    this.#expireAll(this.sessions.openOf(tenant), now);
  }

  #expireAll(sessions: Iterable<Session>, now: Micros): void {
    for (const session of sessions) {
      if (now - session.heardAt < SILENCE.stoppedRun && !session.root?.end) continue;
      this.#expireAt(session, now);
      if (!session.root) this.sessions.retire(session);
      this.onChange(session);
    }
  }

  /** Closes one session as `inferred`. Later hooks open a continuation. */
  close(session: Session, reason: string): void {
    keepUnsettled(session, () => closeSession(this.#quietStep(session), reason));
    this.sessions.retire(session);
    this.onChange(session);
  }

  closeAll(reason: string): void {
    for (const session of this.sessions.open.values()) this.close(session, reason);
  }

  /** Silence proves that a stop held. A run that never stopped may be hanging, or its machine asleep. */
  #expireAt(session: Session, now: Micros): void {
    keepUnsettled(
      session,
      () => expire(this.#quietStep(session), now - session.heardAt),
      session.runs.unsettled().filter((run) => !run.facts.stopped),
    );
  }

  #step(session: Session, observation: Observation, traceParent?: TraceParent): Step {
    const fromHook = observation.source === "hook";
    let at = observation.at;
    let since = Math.min(observation.since ?? at, at);
    if (fromHook) {
      at = Math.max(at, session.clock + 1);
      // A call whose start was not reported began no earlier than the hook before it.
      const [first] = observation.signals;
      const duration = first && "durationMs" in first ? (first.durationMs ?? 0) * 1000 : at - since;
      since = Math.max(Math.round(at - duration), session.clock + 1);
      if (first) session.clock = at;
    }
    return { session, effects: this.effects, observation, fromHook, at, since, traceParent };
  }

  #quietStep(session: Session): Step {
    const at = Math.max(session.clock, session.heardAt);
    return this.#step(session, { source: "transcript", at, signals: [] });
  }

  #enforceLimits(session: Session): void {
    const { open } = this.sessions;
    if (session.held > LIMITS.heldScopes) {
      this.effects.report({
        code: "too_many_scopes",
        message: `A session with over ${LIMITS.heldScopes} open scopes was closed, and goes on in a continuation.`,
      });
      this.close(session, "too_many_scopes");
    } else if (!session.root && session.readUpTo === undefined) {
      this.sessions.retire(session);
    }
    if (open.size <= LIMITS.openSessions) return;
    const quietest = [...open.values()].sort((a, b) => a.heardAt - b.heardAt).slice(0, open.size / 10);
    this.effects.report({
      code: "too_many_sessions",
      message: `Over ${LIMITS.openSessions} sessions were open, so the quietest were closed.`,
      count: quietest.length,
    });
    for (const quiet of quietest) this.close(quiet, "too_many_sessions");
  }
}

/** A hook with no id of its own is a repeat only if it follows its twin at once. */
function followsTwin(session: Session, hook: Observation): boolean {
  const previous = session.lastHook;
  const [first] = hook.signals;
  session.lastHook = hasOwnId(hook) ? undefined : hook;
  return (
    first !== undefined &&
    previous !== undefined &&
    previous.hook === hook.hook &&
    !(first.type === "llm.progress" && first.firstToken) &&
    Math.abs(hook.at - previous.at) <= TWIN_WINDOW &&
    previous.runKey === hook.runKey &&
    previous.subagentId === hook.subagentId &&
    previous.attempt === hook.attempt &&
    previous.fingerprint === hook.fingerprint &&
    // Compared as JSON, which is all that a snapshot keeps.
    JSON.stringify(previous.signals) === JSON.stringify(hook.signals)
  );
}
