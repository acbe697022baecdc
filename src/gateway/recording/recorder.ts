import { type Agent, withOwn } from "../../core/agent/agent.ts";
import { type Diagnostic, messageOf } from "../../core/diagnostics.ts";
import type { Attributes, Json, Micros } from "../../core/events.ts";
import type { SessionRef } from "../../core/signals.ts";
import { formatTime } from "../../core/time.ts";
import { type DeliverySettings, Outputs } from "../../delivery/outputs.ts";
import {
  type Checkpoint,
  checkpointLines,
  checkpointPath,
  readCheckpoint,
} from "../../journal/checkpoint.ts";
import { entryLine, type ReadHook, type ReceivedHook, readHook } from "../../journal/hook-line.ts";
import { Journal } from "../../journal/journal.ts";
import { screenNotes } from "../../journal/notes.ts";
import type { JournalSettings, NoteRecord } from "../../journal/records.ts";
import type { NormalizerOptions } from "../../normalizer.ts";
import { followerOf } from "../../normalizer.ts";
import type { Entry, HookEntry } from "../../pipeline/intake.ts";
import type { PipelineOptions } from "../../pipeline/options.ts";
import { Pipeline } from "../../pipeline/pipeline.ts";
import { SWEEP_INTERVAL } from "../../scopes/index.ts";
import { StateError } from "../../state/directory.ts";
import { replaceFileSync } from "../../state/private-file.ts";
import type { TranscriptFollower } from "../../transcripts/follower.ts";
import { CatchUp } from "./catch-up.ts";
import { type Held, HeldEntries } from "./held-entries.ts";
import { JournalWriter } from "./journal-writer.ts";
import { playBack } from "./play-back.ts";
import { SharedCounters } from "./shared-counters.ts";
import { throttledWarnings } from "./warnings.ts";

export interface RecorderSettings extends DeliverySettings, Omit<PipelineOptions, "restore" | "idSalt"> {
  readonly transcripts?: NormalizerOptions["transcripts"];
  readonly maxAgeMs: number;
  readonly sharedCounters?: string;
}

export const now = (): Micros => Date.now() * 1000;

function noteOf(key: string, value: Json): NoteRecord {
  return { kind: "turnscope.note", ts: formatTime(now()), key, value };
}

/** The gateway's one way to change a scope. It puts hooks and transcripts' rows in order. Building one recovers the state. */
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
  readonly writer: JournalWriter;
  readonly #journalSettings: JournalSettings;
  readonly keepsContent: boolean;
  readonly #shared: SharedCounters | undefined;
  readonly #ownAgents: ReadonlySet<string>;
  readonly #held: HeldEntries;
  readonly #catchUp: CatchUp;
  #follower: TranscriptFollower | undefined;
  #lastDiagnostic: Diagnostic | undefined;

  constructor(settings: RecorderSettings, builtInAgents: readonly Agent[]) {
    const { state, agents = [], content, mask, attributes, prices } = settings;
    const listener =
      settings.onDiagnostic ?? throttledWarnings((line) => process.emitWarning(line, "TurnscopeWarning"));
    const checkpoint = readCheckpoint(state);
    this.keepsContent = content !== false;
    this.#ownAgents = new Set(agents.map(({ name }) => name));
    this.outputs = new Outputs(settings, (diagnostic) => this.pipeline.report(diagnostic));
    try {
      this.pipeline = new Pipeline({
        agents: withOwn(builtInAgents, agents),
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
      this.writer = new JournalWriter(this);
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
      if (checkpoint) this.writer.startIfRoom();
      else {
        this.writer.startSegment();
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
    const form = { keepsContent: this.keepsContent, isOwnAgent: this.#ownAgents.has(hook.agent) };
    return readHook(this.pipeline, hook, form) ?? this.#lastDiagnostic?.message ?? "";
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
    if (this.writer.isClosed) throw new StateError("The gateway has been closed.");
    const record = noteOf(key, value);
    this.journal.append(JSON.stringify(record));
    this.#applyNote(record);
    this.writer.onRecord();
  }

  /** Reads what the transcripts have gained, and closes what has been silent for too long. */
  tick(): void {
    this.#withShared((shared) => {
      for (const session of shared.resumedElsewhere()) this.#follower?.forget(session);
    });
    this.#catchUp.tick();
    const { engine } = this.pipeline;
    if (engine.openSessionCount === 0 || now() - engine.sweptAt < SWEEP_INTERVAL) return;
    this.writer.play({ kind: "turnscope.expire", ts: formatTime(now()) });
  }

  close(keepOpen: boolean): void {
    this.#catchUp.stop({ finish: !keepOpen });
    if (!keepOpen) {
      this.#follow((follower) => follower.finish());
      this.writer.play({ kind: "turnscope.close", ts: formatTime(now()), reason: "shutdown" });
    }
    this.writer.isClosed = true;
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
    this.writer.record(line, () => {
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
      this.writer.play({
        kind: "turnscope.counters",
        ts: formatTime(now()),
        session: entry.session,
        counters,
      });
    });
  }

  #hold(held: Held, acknowledge?: () => void): void {
    const record = noteOf(this.#held.newKey(), held as unknown as Json);
    this.writer.record(JSON.stringify(record), () => {
      this.#applyNote(record);
      acknowledge?.();
    });
  }

  #withShared(use: (shared: SharedCounters) => void): void {
    try {
      if (this.#shared) use(this.#shared);
    } catch (error) {
      const message = `A resumed session may count from 0 again: ${messageOf(error)}`;
      this.pipeline.report({ code: "state_failed", message });
    }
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

  #recover(checkpoint: Checkpoint | undefined, { transcripts }: RecorderSettings): void {
    const { pipeline } = this;
    const follow = (restore?: Checkpoint): void => {
      const options = { transcripts, restore, isHeld: (session: SessionRef) => this.#held.has(session) };
      this.#follower = followerOf(pipeline, options, (entry) =>
        this.#apply({ entry, line: entryLine(entry), isHook: false }),
      );
    };
    for (const part of checkpoint?.parts ?? []) pipeline.engine.restore(part);
    pipeline.engine.screen(pipeline.screen);
    follow(checkpoint);
    playBack(this, checkpoint, {
      entry: (entry, line) => {
        this.#noteHeard(entry);
        this.#held.applied(entry, line);
        this.#follow((follower) => follower.recall(entry));
      },
      record: (record) => {
        if (record.kind === "turnscope.note") this.#applyNote(record);
        if (record.kind === "turnscope.close") follow();
      },
    });
    if (!checkpoint && this.lastHeard.size > 0) {
      const message =
        "The checkpoint is missing or damaged. The journal was read again, and nothing of it exported.";
      pipeline.report({ code: "checkpoint_damaged", message });
    }
    screenNotes(this.notes, pipeline.screen);
    this.#held.screen(pipeline.screen);
    pipeline.configure(this.#journalSettings);
  }
}
