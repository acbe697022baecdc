/** The second half of `replay`: what the reader yields goes through the engine to the outputs. */
import { randomUUID } from "node:crypto";
import { type Batch, type BatchFlags, runBatch } from "../cli/batch.ts";
import { EXIT, Failure } from "../cli/exit.ts";
import { type NamedInput, sizeOf } from "../cli/inputs.ts";
import type { Reader } from "../cli/read-ahead.ts";
import { counted } from "../cli/ui/terminal.ts";
import type { Micros } from "../core/events.ts";
import { InputError } from "../core/input-error.ts";
import type { Input } from "../logs/input.ts";
import { type EntryNormalizer, normalizerOf } from "../normalizer.ts";
import { Pipeline } from "../pipeline/pipeline.ts";
import { findGivenSessions } from "../transcripts/given-files.ts";
import { applyPortion } from "../transcripts/importer.ts";
import { playRecord } from "./journal-playback.ts";
import { unpackHook } from "./logged-hooks.ts";
import { type Reading, type ReplayPlan, type ReplayState, readLogs, recordsOf } from "./reader.ts";
import { isZstdSession } from "./sessions.ts";
import { Yield } from "./yield.ts";

export interface ReplayFlags extends BatchFlags {
  readonly agentHome?: string;
  readonly agent?: string;
  readonly utcOffset?: string;
  readonly shiftToNow?: boolean;
}

type Replay = Batch<EntryNormalizer & { pipeline: Pipeline }, ReplayState>;

/** How far back Jaeger's search looks by default. */
const LOOKBACK: Micros = 3600e6;

export function replayInputs(
  inputs: readonly NamedInput[],
  flags: ReplayFlags,
  read: Reader<ReplayPlan, Reading> = (plan) => readLogs(inputs, plan),
): Promise<never> {
  return runBatch(
    {
      command: "replay",
      flags,
      inputs,
      create(options) {
        const pipeline = new Pipeline({ ...options, idSalt: flags.shiftToNow ? randomUUID() : undefined });
        const settings = { restore: options.restore, timers: false, transcripts: flags.agentHome };
        return { ...normalizerOf(pipeline, settings), pipeline };
      },
      describeProgress: ({ hooks }) => counted(hooks, "hook"),
      // `feed` refuses such input, and can say what it is.
      whyEmpty: () => undefined,
    },
    async (batch: Replay) => {
      const { engine, progress, outputs, state } = batch;
      progress.expect(sizeOf(inputs));
      if (flags.shiftToNow) {
        const logs = inputs.map((input) => progress.track(input));
        engine.pipeline.exporters.timeShift = await shiftToNow(logs, flags);
      }
      const { content, mask } = outputs.options;
      const { agent, utcOffset } = flags;
      const earlier = state && (state.carried.own ?? {});
      const paths = inputs.map(({ name }) => name);
      const awaitsMore = state !== undefined && !flags.close;
      await feed(read({ paths, content, mask, agent, utcOffset, earlier, awaitsMore }), flags, batch);
    },
  );
}

/** Takes a reading of its own, since the latest time may stand anywhere. Problems are left to the next reading. */
async function shiftToNow(logs: Input[], { utcOffset }: ReplayFlags): Promise<Micros> {
  const packed = logs.filter(isZstdSession).map(({ name }) => name);
  let latest = findGivenSessions(packed, () => {}).sessions.reduce(
    (most, { lastAt }) => Math.max(most, lastAt),
    0,
  );
  for await (const records of recordsOf(logs, { utcOffset, onProblem: () => {} })) {
    for (const { time } of records) latest = Math.max(latest, time);
  }
  return Date.now() * 1000 - latest;
}

async function feed(
  readings: AsyncIterable<Reading> | Iterable<Reading>,
  flags: ReplayFlags,
  batch: Replay,
): Promise<void> {
  const { engine, summary, progress, state } = batch;
  const { pipeline } = engine;
  const made = new Yield();
  const hadState = state?.carried.own !== undefined;
  let lastTime: Micros | undefined;
  for await (const reading of readings) {
    if (!(await batch.mayContinue())) return;
    for (const problem of reading.problems) {
      summary.add(problem);
      made.note(problem);
    }
    for (const item of reading.items) {
      if (Array.isArray(item)) {
        const hook = unpackHook(item);
        made.see(hook.observation);
        batch.place = hook;
        // A printed run needs no transcript, and its pauses prove nothing.
        if (hook.observation.source === "hook") engine.accept(hook);
        else pipeline.apply({ ...hook, heardAt: 0 });
        batch.place = undefined;
      } else {
        made.hasWork = true;
        playRecord(item, batch, flags);
      }
    }
    if (reading.portion) {
      made.hasWork ||= reading.portion.observations.length > 0 || hadState;
      for (const found of reading.portion.diagnostics) made.note(found);
      applyPortion(pipeline, reading.portion);
      // Session files are read synchronously, so exporters, signals and timers get their turn here.
      await new Promise(setImmediate);
    }
    for (const session of reading.finished) pipeline.engine.close(session, "end_of_transcript");
    progress.advance(reading.bytes);
    pipeline.readAhead = reading.counts;
    Object.assign(summary, reading.tally);
    lastTime = reading.lastTime;
    if (reading.unreadable) throw new InputError(reading.unreadable);
    if (state && reading.state) state.carried.own = reading.state;
  }

  // With a state, the work may lie in what was read before.
  const refusal = summary.readBefore > 0 ? undefined : made.refusal(hadState);
  if (refusal) throw new Failure(refusal, EXIT.unusable);

  if (flags.otlp !== undefined && !flags.shiftToNow && (lastTime ?? 0) < Date.now() * 1000 - LOOKBACK) {
    summary.hints.push(
      "These traces are over an hour old: widen the search's lookback, or use --shift-to-now.",
    );
  }
}
