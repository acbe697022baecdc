import { messageOf } from "../../core/diagnostics.ts";
import type { Json } from "../../core/events.ts";
import type { SessionRef } from "../../core/signals.ts";
import { formatTime } from "../../core/time.ts";
import type { Checkpoint } from "../../journal/checkpoint.ts";
import { entryLine } from "../../journal/hook-line.ts";
import { noteOf } from "../../journal/notes.ts";
import type { NoteRecord } from "../../journal/records.ts";
import type { Entry, HookEntry } from "../../pipeline/intake.ts";
import type { Pipeline } from "../../pipeline/pipeline.ts";
import { followerOf, type TranscriptFollower } from "../../transcripts/follower.ts";
import type { TranscriptsOption } from "../../transcripts/sources.ts";
import { CatchUp } from "./catch-up.ts";
import { type Held, HeldEntries } from "./held-entries.ts";
import { type JournalWriter, now } from "./journal-writer.ts";
import { SharedCounters } from "./shared-counters.ts";

export interface SequencerSettings {
  readonly transcripts?: TranscriptsOption;
  readonly sharedCounters?: string;
}

/** Puts each hook after what came before it in its session: its transcript's rows, and another gateway's counters. */
export class Sequencer {
  readonly held: HeldEntries;
  follower: TranscriptFollower | undefined;
  readonly #pipeline: Pipeline;
  readonly #writer: JournalWriter;
  readonly #notes: Map<string, Json>;
  readonly #transcripts: TranscriptsOption | undefined;
  readonly #shared: SharedCounters | undefined;
  readonly #catchUp: CatchUp;

  constructor(
    { pipeline, writer, notes }: { pipeline: Pipeline; writer: JournalWriter; notes: Map<string, Json> },
    { transcripts, sharedCounters }: SequencerSettings,
  ) {
    this.#pipeline = pipeline;
    this.#writer = writer;
    this.#notes = notes;
    this.#transcripts = transcripts;
    if (sharedCounters) this.#shared = new SharedCounters(sharedCounters, pipeline.engine);
    this.held = new HeldEntries(notes);
    this.#catchUp = new CatchUp(this.held, {
      tryApply: (held) => this.#tryApply(held),
      tryPoll: () => this.#follow((follower) => follower.tryPoll(now())) ?? true,
      ready: () => pipeline.exporters.call("ready"),
      failed: (error) => this.#followFailed(error),
    });
  }

  /** Follows transcripts afresh, or from where a checkpoint left them. */
  follow(restore?: Checkpoint): void {
    const isHeld = (session: SessionRef): boolean => this.held.has(session);
    this.follower = followerOf(this.#pipeline, { transcripts: this.#transcripts, restore, isHeld }, (entry) =>
      this.#apply({ entry, line: entryLine(entry), isHook: false }),
    );
  }

  /** Hears of an entry that a recovery plays again. */
  recall(entry: HookEntry, line: string): void {
    this.held.applied(entry, line);
    this.#follow((follower) => follower.recall(entry));
  }

  addHook(hook: Held, acknowledge?: () => void): void {
    const isBehindOthers = this.held.has(hook.entry.session);
    if (!isBehindOthers && this.#tryApply(hook, acknowledge)) return;
    this.#hold(hook, acknowledge);
    // A short history takes one slice, so whoever asks next finds the hook in its place.
    if (isBehindOthers || !this.#tryApply(hook)) this.#catchUp.start();
  }

  addEntry(entry: Entry): void {
    const other = { entry, line: entryLine(entry), isHook: false };
    if (this.held.has(entry.session)) this.#hold(other);
    else this.#apply(other);
  }

  applyNote({ key, value }: NoteRecord): void {
    if (value === null) this.#notes.delete(key);
    else this.#notes.set(key, value);
    const held = this.held.noted(key);
    if (held?.isHook) this.#follow((follower) => follower.recallHeld(held.entry));
  }

  tick(): void {
    this.#withShared((shared) => {
      for (const session of shared.resumedElsewhere()) this.follower?.forget(session);
    });
    this.#catchUp.tick();
  }

  /** What is not finished stays held for the next start. */
  stop({ finish }: { finish: boolean }): void {
    this.#catchUp.stop({ finish });
    if (finish) this.#follow((follower) => follower.finish());
    this.#withShared((shared) => shared.forgetOld());
  }

  /** A hook is applied only once the rows before it have been, or its counters would be false. */
  #tryApply(held: Held, acknowledge?: () => void): boolean {
    const { entry, isHook } = held;
    if (isHook) this.#takeOver(entry);
    const isDue = !isHook || (this.#follow((follower) => follower.tryBefore(entry)) ?? true);
    if (isDue) this.#apply(held, acknowledge);
    return isDue;
  }

  #apply({ entry, line, isHook }: Held, acknowledge?: () => void): void {
    this.#writer.record(line, () => {
      this.held.applied(entry, line);
      acknowledge?.();
      this.#pipeline.apply(entry);
    });
    if (isHook) this.#follow((follower) => follower.after(entry));
    this.#withShared((shared) => shared.share(entry.session));
  }

  #takeOver(entry: Entry): void {
    this.#withShared((shared) => {
      const counters = shared.handedOver(entry);
      if (!counters) return;
      this.follower?.forget(entry.session);
      this.#writer.play({
        kind: "turnscope.counters",
        ts: formatTime(now()),
        session: entry.session,
        counters,
      });
    });
  }

  #hold(held: Held, acknowledge?: () => void): void {
    const record = noteOf(this.held.newKey(), held as unknown as Json, now());
    this.#writer.record(JSON.stringify(record), () => {
      this.applyNote(record);
      acknowledge?.();
    });
  }

  #withShared(use: (shared: SharedCounters) => void): void {
    try {
      if (this.#shared) use(this.#shared);
    } catch (error) {
      const message = `A resumed session may count from 0 again: ${messageOf(error)}`;
      this.#pipeline.report({ code: "state_failed", message });
    }
  }

  /** A fault in a transcript must not cost a hook. */
  #follow<Result>(step: (follower: TranscriptFollower) => Result): Result | undefined {
    try {
      return this.follower && step(this.follower);
    } catch (error) {
      this.#followFailed(error);
      return undefined;
    }
  }

  #followFailed(error: unknown): void {
    const message = `A transcript could not be followed: ${messageOf(error)}`;
    this.#pipeline.report({ code: "internal_error", message });
  }
}
