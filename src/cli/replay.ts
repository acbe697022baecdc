import { randomUUID } from "node:crypto";
import { type Command, InvalidArgumentError, Option } from "commander";
import type { Micros } from "../core/events.ts";
import { parseTime } from "../core/time.ts";
import { JOURNAL_KINDS } from "../gateway/journal/records.ts";
import { AGENT_NAMES, AgentRouter } from "../logs/agent-router.ts";
import { readHookLogs } from "../logs/hook-logs.ts";
import type { Input } from "../logs/input.ts";
import type { LogRecord, ReadOptions } from "../logs/records.ts";
import { type Batch, runBatch } from "./batch.ts";
import { EXIT, Failure } from "./exit.ts";
import { inputAt, readableTwice } from "./inputs.ts";
import { expandJournal, inReadingOrder, playRecord } from "./journal-inputs.ts";
import { addOutputFlags, type OutputFlags } from "./output-flags.ts";

interface ReplayFlags extends OutputFlags {
  readonly agent?: string;
  readonly utcOffset?: string;
  readonly shiftToNow?: boolean;
}

const UNDECIDED = "agent_undetected";
const ASK_FOR_AGENT = `name it with --agent (${AGENT_NAMES.join(", ")})`;
/** How far back Jaeger's search looks by default. */
const LOOKBACK: Micros = 3600e6;

export function define(command: Command): void {
  command
    .argument("<logs...>", "hook logs, plain or gzip; a gateway's state directory; - for standard input")
    .addOption(new Option("--agent <name>", "the agent of records that name none").choices(AGENT_NAMES))
    .option("--utc-offset <offset>", "the zone of times that name none, such as +01:00", checkOffset)
    .option("--shift-to-now", "move all times so that the logs end now, under new ids");
  addOutputFlags(command, "batch").action(replay);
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
  const idSalt = flags.shiftToNow ? randomUUID() : undefined;

  await runBatch({ flags, inputs, idSalt, whyEmpty }, async (batch) => {
    const track = (): Input[] => inputs.map((input) => batch.progress.track(input));
    const logs = track();
    const shift = flags.shiftToNow ? await shiftToNow(track(), flags) : 0;
    await feed(logs, shift, flags, batch);
  });
}

function whyEmpty({ summary }: Batch): string {
  return summary.has(UNDECIDED)
    ? `cannot tell which agent wrote these hooks; ${ASK_FOR_AGENT}`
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

async function feed(logs: Input[], shift: Micros, flags: ReplayFlags, batch: Batch): Promise<void> {
  const { normalizer, summary } = batch;
  let latest = 0;

  function ingest(agent: string, record: LogRecord): void {
    const { payload, timeInferred, headers } = record;
    const time = record.time + shift;
    if (timeInferred) summary.inferredTimes++;
    batch.place = record;
    normalizer.ingest(agent, payload, { time, timeInferred, headers });
    batch.place = undefined;
  }

  const router = new AgentRouter({
    agent: flags.agent,
    onRecord: ingest,
    onUndecided({ input, line }): void {
      const message = `its session does not show which agent wrote it; ${ASK_FOR_AGENT}`;
      summary.add({ code: UNDECIDED, message, input, line, skipped: true });
    },
  });
  const reading = read(logs, {
    utcOffset: flags.utcOffset,
    onProblem: (problem) => summary.add(problem),
    onCopy: () => summary.copies++,
  });
  for await (const records of reading) {
    if (!(await batch.mayContinue())) return;
    for (const record of records) {
      latest = Math.max(latest, record.time + shift);
      if (record.kind === "hook") router.add(record);
      else playRecord(record, shift, batch);
    }
  }
  router.end();

  if (flags.otlp !== undefined && latest < Date.now() * 1000 - LOOKBACK) {
    summary.hints.push(
      "These traces are over an hour old: widen the search's lookback, or use --shift-to-now.",
    );
  }
}
