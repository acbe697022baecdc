import type { Json } from "../../core/events.ts";
import { parseJson } from "../../core/json.ts";
import type { SessionRef } from "../../core/signals.ts";
import { sessionKey } from "../../core/signals.ts";
import { entryLine, type ReadHook } from "../../journal/hook-line.ts";
import type { ContentScreen } from "../../pipeline/content-screen.ts";
import type { Entry } from "../../pipeline/intake.ts";

const KEY_PREFIX = "turnscope.held/";

/** A hook or other entry, with the journal line that will apply it. */
export interface Held extends Pick<ReadHook, "entry" | "line"> {
  readonly isHook: boolean;
}

/**
 * What waits until the rows before it have been filled in, in order for each session. Each is a note, so the
 * journal and checkpoints keep it and a replay passes over it. Its own line in the journal later ends the note.
 */
export class HeldEntries {
  readonly #notes: Map<string, Json>;
  /** The keys of the notes, by session. */
  readonly #queues = new Map<string, string[]>();
  #serial = 0;

  constructor(notes: Map<string, Json>) {
    this.#notes = notes;
    for (const key of notes.keys()) this.noted(key);
  }

  get isEmpty(): boolean {
    return this.#queues.size === 0;
  }

  has(session: SessionRef): boolean {
    return !this.isEmpty && this.#queues.has(sessionKey(session));
  }

  newKey(): string {
    return KEY_PREFIX + this.#serial;
  }

  /** Hears of every note that is kept, and gives what it holds if it is one of these. */
  noted(key: string): Held | undefined {
    if (!key.startsWith(KEY_PREFIX)) return undefined;
    this.#serial = Math.max(this.#serial, Number(key.slice(KEY_PREFIX.length)) + 1);
    const held = this.#at(key) as Held;
    const session = sessionKey(held.entry.session);
    const queue = this.#queues.get(session) ?? [];
    queue.push(key);
    this.#queues.set(session, queue);
    return held;
  }

  /** The first of some session's. Sessions take turns, so a short history does not wait for a long one. */
  next(): Held | undefined {
    const [first] = this.#queues;
    if (!first) return undefined;
    const [session, queue] = first;
    this.#queues.delete(session);
    this.#queues.set(session, queue);
    return this.#at(queue[0]);
  }

  /** Hears of every entry that is applied. Only the rows that it waits for can overtake a session's first. */
  applied({ session, observation }: Entry, line: string): void {
    const queue = this.isEmpty ? undefined : this.#queues.get(sessionKey(session));
    if (!queue || (observation.source === "transcript" && this.#at(queue[0])?.line !== line)) return;
    this.#notes.delete(queue.shift() as string);
    if (queue.length === 0) this.#queues.delete(sessionKey(session));
  }

  /** What an earlier process held was masked by its settings, and those of this one may be stricter. */
  screen(screen: ContentScreen): void {
    for (const key of [...this.#queues.values()].flat()) {
      const held = this.#at(key) as Held;
      if (held.entry.observation.source === "transcript" || screen.passesWhole(parseJson(held.line)))
        continue;
      const entry = screen.entry(held.entry);
      this.#notes.set(key, { ...held, entry, line: entryLine(entry) } as unknown as Json);
    }
  }

  #at(key = ""): Held | undefined {
    return this.#notes.get(key) as unknown as Held | undefined;
  }
}
