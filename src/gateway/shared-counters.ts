/** Lets the gateways of one machine hand a session over, so that it keeps its counters wherever it is resumed. */
import { hash } from "node:crypto";
import { readdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import { parseJson } from "../core/json.ts";
import type { SessionRef } from "../core/signals.ts";
import type { Entry } from "../pipeline/intake.ts";
import { type SessionStore, sessionKey } from "../scopes/session-store.ts";
import { privateDirectory } from "../state/directory.ts";
import { PRIVATE, readIfPresent } from "../state/private-file.ts";

const count = z.int().nonnegative();
const countersSchema = z.object({ lives: count, nextRunSeq: count, nextTurnSeq: count, clock: z.number() });
export type SessionCounters = z.output<typeof countersSchema>;

const KEPT_MS = 90 * 86_400_000;

/** Counters only ever move forward. */
export function catchUp(sessions: SessionStore, ref: SessionRef, counters: SessionCounters): void {
  const session = sessions.take(ref);
  for (const key of countersSchema.keyof().options) session[key] = Math.max(session[key], counters[key]);
}

/** One small file for each session. */
export class SharedCounters {
  readonly #folder: string;
  readonly #sessions: SessionStore;
  readonly #written = new WeakMap<object, number>();

  constructor(folder: string, sessions: SessionStore) {
    this.#folder = privateDirectory(folder);
    this.#sessions = sessions;
  }

  /** What another gateway has left, if this hook takes the session over from it. */
  handedOver({ session: ref, observation }: Entry): SessionCounters | undefined {
    const isStart = observation.signals[0]?.type === "session.start";
    return isStart || !this.#sessions.open.has(sessionKey(ref)) ? this.#newer(ref) : undefined;
  }

  /** The sessions that are still open here, as after a kill, and that another gateway has heard from since. */
  resumedElsewhere(): SessionRef[] {
    return [...this.#sessions.open.values()].filter((session) => this.#newer(session));
  }

  /** Writes only when a counter has moved or the session has closed. */
  share(ref: SessionRef): void {
    const own = this.#own(ref);
    if (!own) return;
    const { lives, nextRunSeq, nextTurnSeq, clock } = own;
    const progress = lives + nextRunSeq + nextTurnSeq;
    if (this.#written.get(own) === progress) return;
    this.#written.set(own, progress);
    const counters: SessionCounters = { lives, nextRunSeq, nextTurnSeq, clock };
    // Codex may report a session's end here a minute after it was resumed elsewhere.
    const stored = this.#stored(ref);
    for (const key of countersSchema.keyof().options)
      counters[key] = Math.max(counters[key], stored?.[key] ?? 0);
    writeFileSync(this.#pathOf(ref), JSON.stringify(counters), { mode: PRIVATE });
  }

  forgetOld(): void {
    for (const name of readdirSync(this.#folder)) {
      const path = join(this.#folder, name);
      const writtenAt = statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? Date.now();
      if (name.endsWith(".counters") && Date.now() - writtenAt > KEPT_MS) rmSync(path, { force: true });
    }
  }

  #newer(ref: SessionRef): SessionCounters | undefined {
    const stored = this.#stored(ref);
    return stored && stored.clock > (this.#own(ref)?.clock ?? 0) ? stored : undefined;
  }

  #own(ref: SessionRef): SessionCounters | undefined {
    const key = sessionKey(ref);
    return this.#sessions.open.get(key) ?? this.#sessions.closed.get(key);
  }

  #stored(ref: SessionRef): SessionCounters | undefined {
    return countersSchema.safeParse(parseJson(readIfPresent(this.#pathOf(ref)) ?? "")).data;
  }

  #pathOf(ref: SessionRef): string {
    return join(this.#folder, `${hash("sha256", sessionKey(ref)).slice(0, 32)}.counters`);
  }
}
