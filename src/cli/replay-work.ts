/** The second half of `replay`: what the reader yields goes through the engine to the outputs. */
import { randomUUID } from "node:crypto";
import type { Micros } from "../core/events.ts";
import { type Input, InputError } from "../logs/input.ts";
import { type EntryNormalizer, normalizerOf } from "../normalizer.ts";
import { Pipeline } from "../pipeline/pipeline.ts";
import { type Batch, type BatchFlags, runBatch } from "./batch.ts";
import { type NamedInput, sizeOf } from "./inputs.ts";
import { playRecord } from "./journal-playback.ts";
import { unpackHook } from "./logged-hooks.ts";
import type { Reader } from "./read-ahead.ts";
import {
  ASK_FOR_AGENT,
  type Reading,
  type ReplayPlan,
  type ReplayState,
  readLogs,
  recordsOf,
  UNDECIDED,
} from "./replay-reader.ts";
import { counted } from "./terminal.ts";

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
      whyEmpty,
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
      await feed(read({ paths, content, mask, agent, utcOffset, earlier }), flags, batch);
    },
  );
}

function whyEmpty({ summary, engine }: Replay): string | undefined {
  if (summary.has(UNDECIDED)) return `cannot tell which agent wrote these hooks; ${ASK_FOR_AGENT}`;
  return summary.readBefore + engine.stats().repeats > 0
    ? undefined
    : "the input holds no usable hook record";
}

/** Takes a reading of its own, since the latest time may stand anywhere. Problems are left to the next reading. */
async function shiftToNow(logs: Input[], { utcOffset }: ReplayFlags): Promise<Micros> {
  let latest = 0;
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
  let lastTime: Micros | undefined;
  for await (const reading of readings) {
    if (!(await batch.mayContinue())) return;
    for (const problem of reading.problems) summary.add(problem);
    for (const item of reading.items) {
      if (!Array.isArray(item)) playRecord(item, batch, flags);
      else {
        const hook = unpackHook(item);
        batch.place = hook;
        engine.accept(hook);
        batch.place = undefined;
      }
    }
    progress.advance(reading.bytes);
    engine.pipeline.readAhead = reading.counts;
    Object.assign(summary, reading.tally);
    lastTime = reading.lastTime;
    if (reading.unreadable) throw new InputError(reading.unreadable);
    if (state && reading.state) state.carried.own = reading.state;
  }

  if (flags.otlp !== undefined && !flags.shiftToNow && (lastTime ?? 0) < Date.now() * 1000 - LOOKBACK) {
    summary.hints.push(
      "These traces are over an hour old: widen the search's lookback, or use --shift-to-now.",
    );
  }
}
