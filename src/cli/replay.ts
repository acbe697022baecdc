import { randomUUID } from "node:crypto";
import { type Command, InvalidArgumentError, Option } from "commander";
import type { Micros } from "../core/events.ts";
import { parseTime } from "../core/time.ts";
import { JOURNAL_KINDS } from "../gateway/journal/records.ts";
import { AGENT_NAMES, AgentRouter } from "../logs/agent-router.ts";
import { readHookLogs } from "../logs/hook-logs.ts";
import type { Input } from "../logs/input.ts";
import { ReadBefore, type ReadLogs } from "../logs/read-before.ts";
import type { LogRecord, ReadOptions } from "../logs/records.ts";
import { type Normalizer, normalizerOf } from "../normalizer.ts";
import { Pipeline } from "../pipeline/pipeline.ts";
import { addBatchFlags, type Batch, type BatchFlags, runBatch } from "./batch.ts";
import { EXIT, Failure } from "./exit.ts";
import { directoryAt, inputAt, readableTwice } from "./inputs.ts";
import { expandJournal, inReadingOrder, playRecord } from "./journal-inputs.ts";
import { counted } from "./terminal.ts";

interface ReplayFlags extends BatchFlags {
  readonly agentHome?: string;
  readonly agent?: string;
  readonly utcOffset?: string;
  readonly shiftToNow?: boolean;
}

/** What `--state` keeps of the logs themselves. */
interface ReplayState {
  readonly logs: ReadLogs;
  readonly agents: [session: string, agent: string][];
  /** Made-up times go on from here. */
  readonly lastTime?: Micros;
}

type Replay = Batch<Normalizer & { pipeline: Pipeline }, ReplayState>;

const UNDECIDED = "agent_undetected";
const ASK_FOR_AGENT = `name it with --agent (${AGENT_NAMES.join(", ")})`;
/** How far back Jaeger's search looks by default. */
const LOOKBACK: Micros = 3600e6;

export function define(command: Command): void {
  command
    .argument("<logs...>", "hook logs, plain or gzip; a gateway's state directory; - for standard input")
    .addOption(new Option("--agent <name>", "the agent of records that name none").choices(AGENT_NAMES))
    .option("--agent-home <dir>", "add model calls and true outcomes from the transcripts there", directoryAt)
    .option("--utc-offset <offset>", "the zone of times that name none, such as +01:00", checkOffset)
    .addOption(
      new Option("--shift-to-now", "move all times so that the logs end now, under new ids").conflicts(
        "state",
      ),
    );
  addBatchFlags(command).action(replay);
}

function checkOffset(offset: string): string {
  if (/^[+\-ZU]/i.test(offset) && parseTime(`2000-01-01T00:00:00${offset}`) !== undefined) return offset;
  throw new InvalidArgumentError("Write it as +01:00, -08:00 or Z.");
}

async function replay(paths: string[], flags: ReplayFlags): Promise<void> {
  if (paths.indexOf("-") !== paths.lastIndexOf("-")) {
    throw new Failure("standard input can be read only once", EXIT.unusable);
  }
  const inputs = paths
    .flatMap(expandJournal)
    .map(inputAt)
    .map((input) => (flags.shiftToNow ? readableTwice(input) : input));

  await runBatch(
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
      const track = (): Input[] => inputs.map((input) => batch.progress.track(input));
      const logs = track();
      if (flags.shiftToNow) batch.engine.pipeline.exporters.timeShift = await shiftToNow(track(), flags);
      await feed(logs, flags, batch);
    },
  );
}

function whyEmpty({ summary, engine }: Replay): string | undefined {
  if (summary.has(UNDECIDED)) return `cannot tell which agent wrote these hooks; ${ASK_FOR_AGENT}`;
  return summary.readBefore + engine.stats().repeats > 0
    ? undefined
    : "the input holds no usable hook record";
}

async function* read(logs: Input[], options: ReadOptions): AsyncGenerator<LogRecord[]> {
  for (const group of inReadingOrder(logs)) yield* readHookLogs(group, { ...options, kinds: JOURNAL_KINDS });
}

/** Takes a reading of its own, since the latest time may stand anywhere. Problems are left to the next reading. */
async function shiftToNow(logs: Input[], { utcOffset }: ReplayFlags): Promise<Micros> {
  let latest = 0;
  for await (const records of read(logs, { utcOffset, onProblem: () => {} })) {
    for (const { time } of records) latest = Math.max(latest, time);
  }
  return Date.now() * 1000 - latest;
}

async function feed(logs: Input[], flags: ReplayFlags, batch: Replay): Promise<void> {
  const { engine, summary, state } = batch;
  const earlier = state?.carried.own;
  const readBefore = state && new ReadBefore(earlier?.logs);
  let lastTime = earlier?.lastTime;

  function ingest(agent: string, record: LogRecord): void {
    const { payload, time, timeInferred, headers } = record;
    if (timeInferred) summary.inferredTimes++;
    batch.place = record;
    engine.ingest(agent, payload, { time, timeInferred, headers });
    batch.place = undefined;
  }

  const router = new AgentRouter({
    agent: flags.agent,
    known: earlier?.agents,
    onRecord: ingest,
    onUndecided({ input, line }): void {
      const message = `its session does not show which agent wrote it; ${ASK_FOR_AGENT}`;
      summary.add({ code: UNDECIDED, message, input, line, skipped: true });
    },
  });
  const reading = read(logs, {
    utcOffset: flags.utcOffset,
    after: lastTime,
    filterOfInput: readBefore && (() => readBefore.newRecordsOfInput()),
    onProblem: (problem) => summary.add(problem),
    onCopy: () => summary.copies++,
  });
  for await (const records of reading) {
    if (!(await batch.mayContinue())) return;
    for (const record of records) {
      lastTime = record.time;
      if (record.kind === "hook") router.add(record);
      else playRecord(record, batch, flags);
    }
  }
  router.end();
  if (state && readBefore) {
    summary.readBefore = readBefore.skipped;
    // A secret that stands as a session's id must not be stored.
    const agents = router.known().filter(([session]) => engine.pipeline.masker.text(session) === session);
    state.carried.own = { logs: readBefore.snapshot(), agents, lastTime };
  }

  if (flags.otlp !== undefined && !flags.shiftToNow && (lastTime ?? 0) < Date.now() * 1000 - LOOKBACK) {
    summary.hints.push(
      "These traces are over an hour old: widen the search's lookback, or use --shift-to-now.",
    );
  }
}
