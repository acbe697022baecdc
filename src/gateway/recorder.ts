import { type Diagnostic, messageOf } from "../core/diagnostics.ts";
import type { Attributes, Json, Micros } from "../core/events.ts";
import { parseJson } from "../core/json.ts";
import type { SessionRef } from "../core/signals.ts";
import { formatTime } from "../core/time.ts";
import { Outputs } from "../delivery/outputs.ts";
import { type Checkpoint, checkpointLines, checkpointPath, readCheckpoint } from "../journal/checkpoint.ts";
import { entryLine, type ReadHook, type ReceivedHook, readHook } from "../journal/hook-line.ts";
import { Journal } from "../journal/journal.ts";
import { screenNotes } from "../journal/notes.ts";
import { type JournalRecord, type JournalSettings, type NoteRecord, play } from "../journal/records.ts";
import { followerOf } from "../normalizer.ts";
import type { Entry, HookEntry } from "../pipeline/intake.ts";
import { Pipeline } from "../pipeline/pipeline.ts";
import { SWEEP_INTERVAL } from "../scopes/index.ts";
import { StateError } from "../state/directory.ts";
import { isOutOfRoom, replaceFileSync } from "../state/private-file.ts";
import type { TranscriptFollower } from "../transcripts/follower.ts";
import { CatchUp } from "./catch-up.ts";
import { type Held, HeldEntries } from "./held-entries.ts";
import type { GatewaySettings } from "./options.ts";
import { SharedCounters } from "./shared-counters.ts";
import { throttledWarnings } from "./warnings.ts";

export const now = (): Micros => Date.now() * 1000;

/** The gateway's one way to change a scope: journal a record, then apply it. Building one recovers the state. */
export class Recorder {
  readonly pipeline: Pipeline;
  readonly journal: Journal;
  readonly outputs: Outputs;
  /** When each agent last sent a hook. */
  readonly lastHeard: Map<string, Micros>;
  /** The latest value of each note. Checkpoints carry them, so they outlive the segments that held them. */
  readonly notes: Map<string, Json>;
  /** Hooks since the start, by agent. */
  readonly hooks = new Map<string, number>();
  /** The position up to which the stored checkpoint reaches. */
  checkpointed: number;
  /** How many checkpoints were written since the start. */
  checkpoints = 0;
  /** Records that were applied although the journal could not take them. */
  unjournaled = 0;
  /** From then on, nothing is recorded. */
  isClosed = false;
  /** Called after each record. */
  onRecord = (): void => {};
  readonly #journalSettings: JournalSettings;
  readonly keepsContent: boolean;
  readonly #shared: SharedCounters | undefined;
  readonly #held: HeldEntries;
  readonly #catchUp: CatchUp;
  #follower: TranscriptFollower | undefined;
  #lastDiagnostic: Diagnostic | undefined;

  constructor(settings: GatewaySettings) {
    const { state, agents, content, mask, attributes, prices } = settings;
    const listener =
      settings.onDiagnostic ?? throttledWarnings((line) => process.emitWarning(line, "TurnscopeWarning"));
    const checkpoint = readCheckpoint(state);
    this.keepsContent = content !== false;
    this.outputs = new Outputs(settings, (diagnostic) => this.pipeline.report(diagnostic));
    try {
      this.pipeline = new Pipeline({
        agents,
        content,
        mask,
        exporters: this.outputs.exporters,
        onDiagnostic: (diagnostic) => {
          this.#lastDiagnostic = diagnostic;
          listener(diagnostic);
        },
      });
      const { sharedCounters } = settings;
      if (sharedCounters) this.#shared = new SharedCounters(sharedCounters, this.pipeline.engine);
      const masked = (labels: Attributes): Attributes => this.pipeline.masker.value(labels) as Attributes;
      this.#journalSettings = {
        attributes: attributes && masked(attributes),
        prices,
        publishedPrices: settings.publishedPrices,
        ...Object.assign({}, ...this.outputs.durable.map((output) => output.journaled?.(masked))),
      };
      this.journal = new Journal(state, this.#journalSettings);
      this.lastHeard = new Map(checkpoint?.lastHeard);
      this.notes = new Map(checkpoint?.notes);
      this.#held = new HeldEntries(this.notes);
      this.#catchUp = new CatchUp(this.#held, {
        tryApply: (held) => this.#tryApply(held),
        tryPoll: () => this.#follow((follower) => follower.tryPoll(now())) ?? true,
        ready: () => this.pipeline.exporters.call("ready"),
        failed: (error) => this.#followFailed(error),
      });
      this.checkpointed = checkpoint?.position ?? 0;
      this.#recover(checkpoint, settings);
      if (checkpoint) this.#startIfRoom();
      else {
        this.startSegment();
        replaceFileSync(checkpointPath(state), [...this.checkpoint()].join(""));
        this.checkpointed = this.journal.position;
      }
    } catch (error) {
      void this.outputs.all((output) => output.stop?.());
      void this.outputs.all((output) => output.close?.(false));
      throw error;
    }
  }

  /** Masks and classifies a hook, and changes nothing. For an unusable one it gives the reason. */
  read(hook: ReceivedHook): ReadHook | string {
    return readHook(this.pipeline, hook, this.keepsContent) ?? this.#lastDiagnostic?.message ?? "";
  }

  /** `acknowledge` is called as soon as the hook is in the journal. */
  recordHook({ entry, line }: ReadHook, acknowledge?: () => void): void {
    const { agent } = entry.session;
    this.hooks.set(agent, (this.hooks.get(agent) ?? 0) + 1);
    this.#noteHeard(entry);
    const hook = { entry, line, isHook: true };
    const isBehindOthers = this.#held.has(entry.session);
    if (!isBehindOthers && this.#tryApply(hook, acknowledge)) return;
    this.#hold(hook, acknowledge);
    // A short history takes one slice, so whoever asks next finds the hook in its place.
    if (isBehindOthers || !this.#tryApply(hook)) this.#catchUp.start();
  }

  /** For what is learnt elsewhere than from a hook. Its observation must have passed `pipeline.mask`. */
  recordEntry(entry: Entry): void {
    const other = { entry, line: entryLine(entry), isHook: false };
    if (this.#held.has(entry.session)) this.#hold(other);
    else this.#apply(other);
  }

  /** The value must be masked. Unlike a hook, a note that the journal cannot take throws. */
  keepNote(key: string, value: Json): void {
    if (this.isClosed) throw new StateError("The gateway has been closed.");
    const record: NoteRecord = { kind: "turnscope.note", ts: formatTime(now()), key, value };
    this.journal.append(JSON.stringify(record));
    this.#applyNote(record);
    this.onRecord();
  }

  /** Throws if the disk will not take it. */
  startSegment(): void {
    // A crash replays journaled records, so the way to their ATOF lines is stored before the first of them.
    if (!this.journal.isOpen) for (const output of this.outputs.durable) output.prepare?.();
    this.journal.startSegment();
  }

  /** Reads what the transcripts have gained, and closes what has been silent for too long. */
  tick(): void {
    this.#withShared((shared) => {
      for (const session of shared.resumedElsewhere()) this.#follower?.forget(session);
    });
    this.#catchUp.tick();
    const { engine } = this.pipeline;
    if (engine.openSessionCount === 0 || now() - engine.sweptAt < SWEEP_INTERVAL) return;
    this.#play({ kind: "turnscope.expire", ts: formatTime(now()) });
  }

  close(keepOpen: boolean): void {
    this.#catchUp.stop({ finish: !keepOpen });
    if (!keepOpen) {
      this.#follow((follower) => follower.finish());
      this.#play({ kind: "turnscope.close", ts: formatTime(now()), reason: "shutdown" });
    }
    this.isClosed = true;
    this.#withShared((shared) => shared.forgetOld());
  }

  /** The lines of a checkpoint, to be taken before anything more is recorded. */
  checkpoint(): Iterable<string> {
    return checkpointLines({
      position: this.journal.position,
      settings: this.#journalSettings,
      lastHeard: [...this.lastHeard],
      notes: [...this.notes],
      followed: this.#follower?.snapshot(),
      parts: this.pipeline.engine.snapshotParts(),
    });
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
    this.#record(line, () => {
      this.#held.applied(entry, line);
      acknowledge?.();
      this.pipeline.apply(entry);
    });
    if (isHook) this.#follow((follower) => follower.after(entry));
    this.#withShared((shared) => shared.share(entry.session));
  }

  #takeOver(entry: Entry): void {
    this.#withShared((shared) => {
      const counters = shared.handedOver(entry);
      if (!counters) return;
      this.#follower?.forget(entry.session);
      this.#play({ kind: "turnscope.counters", ts: formatTime(now()), session: entry.session, counters });
    });
  }

  #hold(held: Held, acknowledge?: () => void): void {
    const value = held as unknown as Json;
    const record: NoteRecord = {
      kind: "turnscope.note",
      ts: formatTime(now()),
      key: this.#held.newKey(),
      value,
    };
    this.#record(JSON.stringify(record), () => {
      this.#applyNote(record);
      acknowledge?.();
    });
  }

  /** On a full disk hooks are still answered and the backlog is sent, which may make room. Upkeep tries again. */
  #startIfRoom(): void {
    try {
      this.startSegment();
    } catch (error) {
      if (!isOutOfRoom(error)) throw error;
      this.#journalFailed(error);
    }
  }

  #journalFailed(error: unknown): void {
    const message = `The journal cannot be written, so a crash would lose hooks: ${messageOf(error)}`;
    this.pipeline.report({ code: "journal_failed", message });
  }

  #withShared(use: (shared: SharedCounters) => void): void {
    try {
      if (this.#shared) use(this.#shared);
    } catch (error) {
      const message = `A resumed session may count from 0 again: ${messageOf(error)}`;
      this.pipeline.report({ code: "state_failed", message });
    }
  }

  #play(record: JournalRecord): void {
    this.#record(JSON.stringify(record), () => play(this.pipeline, record));
  }

  #record(line: string, apply: () => void): void {
    if (this.isClosed) {
      return this.pipeline.report({
        code: "after_shutdown",
        message: "A record came after shutdown, and was dropped.",
      });
    }
    this.outputs.cause.position = this.journal.position;
    try {
      this.journal.append(line);
    } catch (error) {
      this.unjournaled++;
      this.#journalFailed(error);
    }
    apply();
    this.onRecord();
  }

  /** A fault in a transcript must not cost a hook. */
  #follow<Result>(step: (follower: TranscriptFollower) => Result): Result | undefined {
    try {
      return this.#follower && step(this.#follower);
    } catch (error) {
      this.#followFailed(error);
      return undefined;
    }
  }

  #followFailed(error: unknown): void {
    const message = `A transcript could not be followed: ${messageOf(error)}`;
    this.pipeline.report({ code: "internal_error", message });
  }

  #applyNote({ key, value }: NoteRecord): void {
    if (value === null) this.notes.delete(key);
    else this.notes.set(key, value);
    const held = this.#held.noted(key);
    if (held?.isHook) this.#follow((follower) => follower.recallHeld(held.entry));
  }

  #noteHeard({ session, observation, heardAt }: HookEntry): void {
    if (observation.source === "hook") this.lastHeard.set(session.agent, heardAt ?? observation.at);
  }

  #recover(checkpoint: Checkpoint | undefined, { transcripts }: GatewaySettings): void {
    const { pipeline, journal, outputs } = this;
    const follow = (restore?: Checkpoint): void => {
      const options = { transcripts, restore, isHeld: (session: SessionRef) => this.#held.has(session) };
      this.#follower = followerOf(pipeline, options, (entry) =>
        this.#apply({ entry, line: entryLine(entry), isHook: false }),
      );
    };
    for (const part of checkpoint?.parts ?? []) pipeline.engine.restore(part);
    pipeline.engine.screen(pipeline.screen);
    follow(checkpoint);
    // The first start writes a checkpoint before any hook, so only damage leaves hooks without one.
    outputs.isMuted = !checkpoint;
    pipeline.configure(checkpoint?.settings ?? {});
    outputs.cause.earlier = checkpoint?.settings ?? {};
    for (const [line, position] of journal.recover(this.checkpointed)) {
      outputs.cause.position = position;
      try {
        const record = parseJson(line) as JournalRecord;
        play(pipeline, record, (entry) => {
          this.#noteHeard(entry);
          this.#held.applied(entry, line);
          this.#follow((follower) => follower.recall(entry));
        });
        if (record.kind === "turnscope.journal") outputs.cause.earlier = record;
        if (record.kind === "turnscope.note") this.#applyNote(record);
        if (record.kind === "turnscope.close") follow();
      } catch (error) {
        if (error instanceof StateError) throw error;
        pipeline.report({ code: "journal_damaged", message: "A damaged record of the journal was skipped." });
      }
    }
    if (!checkpoint && this.lastHeard.size > 0) {
      const message =
        "The checkpoint is missing or damaged. The journal was read again, and nothing of it exported.";
      pipeline.report({ code: "checkpoint_damaged", message });
    }
    screenNotes(this.notes, pipeline.screen);
    this.#held.screen(pipeline.screen);
    outputs.recovered();
    // After a power cut the outbox may be ahead of the journal, and no position may be used twice.
    journal.skipTo(Math.max(this.checkpointed, outputs.outbox.sealedUpTo.position + 1));
    pipeline.configure(this.#journalSettings);
  }
}
