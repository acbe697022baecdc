/** The first half of `replay`: logs in, masked entries out. */

import type { Agent } from "../core/agent/agent.ts";
import { WaitingDiagnostics } from "../core/diagnostics.ts";
import type { Micros } from "../core/events.ts";
import { InputError } from "../core/input-error.ts";
import { nestsDeeperThan } from "../core/json.ts";
import { type Input, metered } from "../logs/input.ts";
import { ReadBefore } from "../logs/read-before.ts";
import { ATOF, PRINTED } from "../logs/records.ts";
import { SILENCE } from "../scopes/index.ts";
import { agentOfFile, findGivenSessions } from "../transcripts/given-files.ts";
import { type Portion, readPastSessions } from "../transcripts/past-reader.ts";
import { ReplayEntries } from "./entries.ts";
import { gapsAmong, isFile, recordsOf } from "./inputs.ts";
import { DAMAGED, type Problem, type Reading, type ReplayPlan, UNUSABLE } from "./plan.ts";
import { traceFilesAmong } from "./trace-files.ts";

/** A journal's values were cut well short of this depth, and a far deeper one could not be copied between threads. */
const MAX_JOURNAL_DEPTH = 200;

/** Whether the transcripts' reader can open it where it lies, and so find its subagents' files too. */
const opensAsTranscript = (input: Input, agents: readonly Agent[]): boolean =>
  isFile(input) && agentOfFile(input.name, agents) !== undefined;

/** Only session files are kept like this. */
const zstdSessions = (inputs: readonly Input[], agents: readonly Agent[]): Input[] =>
  inputs.filter((input) => input.name.endsWith(".zst") && opensAsTranscript(input, agents));

/** Takes a reading of its own, since the latest time may stand anywhere. Problems are left to the next reading. */
export async function latestTime(
  agents: readonly Agent[],
  inputs: readonly Input[],
  { ownAgents, utcOffset }: ReplayPlan,
): Promise<Micros> {
  const packed = zstdSessions(inputs, agents).map(({ name }) => name);
  let latest = 0;
  for (const { lastAt } of findGivenSessions(packed, () => {}, agents).sessions)
    latest = Math.max(latest, lastAt);
  for await (const records of recordsOf(inputs, { agents, ownAgents, utcOffset, onProblem: () => {} })) {
    for (const { time } of records) latest = Math.max(latest, time);
  }
  return latest;
}

export async function* readLogs(
  agents: readonly Agent[],
  inputs: readonly Input[],
  plan: ReplayPlan,
): AsyncGenerator<Reading> {
  const { ownAgents, content, mask, earlier, utcOffset, awaitsMore } = plan;
  const readBefore = earlier && new ReadBefore(earlier.logs);
  const problems = new WaitingDiagnostics<Problem>();
  const entries = new ReplayEntries(agents, plan, problems.add);
  let [bytes, copies] = [0, 0];
  let { lastTime, imported } = earlier ?? {};

  function reading(portion?: Portion): Reading {
    const more = bytes;
    bytes = 0;
    const tally = { copies, readBefore: readBefore?.skipped ?? 0, inferredTimes: entries.inferredTimes };
    return { ...entries.take(portion), portion, problems: problems.take(), bytes: more, tally, lastTime };
  }

  async function* read(
    logs: readonly Input[],
    takesSessionFile?: (input: Input) => boolean,
  ): AsyncGenerator<Reading> {
    const filterOfInput = readBefore && (() => readBefore.newRecordsOfInput());
    const options = {
      agents,
      ownAgents,
      utcOffset,
      awaitsMore,
      takesSessionFile,
      filterOfInput,
      after: lastTime,
    };
    for await (const records of recordsOf(logs, {
      ...options,
      onProblem: problems.add,
      onUnusable: (input, kind) => problems.add(unusable(input, kind)),
      onCopy: () => copies++,
    })) {
      for (const record of records) {
        lastTime = record.time;
        if (record.kind === "hook") entries.addHook(record);
        else if (record.kind === PRINTED) entries.addPrinted(record);
        else if (record.kind === ATOF) entries.addAsItIs(record);
        else if (nestsDeeperThan(record.payload, MAX_JOURNAL_DEPTH))
          problems.add({ ...DAMAGED, input: record.input, line: record.line });
        else entries.addAsItIs(record);
      }
      yield reading();
    }
  }

  /** Reads them as an import does. */
  function* readSessionFiles(files: readonly Input[]): Generator<Reading> {
    const paths = files.map(({ name }) => name);
    const given = findGivenSessions(paths, problems.add, agents);
    const sessions = given.sessions.filter(({ sessionId, paths: [main = ""] }) =>
      entries.isUntold(sessionId, main),
    );
    const openAfter = awaitsMore ? Date.now() * 1000 - SILENCE.idleSession : undefined;
    const kept = { keepsState: earlier !== undefined, openAfter, earlier: imported };
    const past = { ...given, sessions, content, mask, firstWithContent: 0, ...kept };
    for (const portion of readPastSessions(past, agents)) {
      bytes += portion.bytes;
      imported = portion.state ?? imported;
      yield reading(portion);
    }
  }

  const all = inputs.map((input) => metered(input, (more) => (bytes += more)));
  // Session files wait for the hooks, which may tell of the same sessions.
  const sessionFiles = zstdSessions(all, agents);
  // So does ATOF.
  const traces = new Set(traceFilesAmong(all));
  const logs = all.filter((input) => !sessionFiles.includes(input) && !traces.has(input));
  for (const gap of gapsAmong(inputs)) problems.add(gap);
  try {
    yield* read(logs, (input) => isFile(input) && sessionFiles.push(input) > 0);
    entries.endHooks();
    const transcripts = new Set(sessionFiles.filter((input) => opensAsTranscript(input, agents)));
    for (const input of sessionFiles) if (!transcripts.has(input)) yield* read([input]);
    if (transcripts.size > 0) yield* readSessionFiles([...transcripts]);
    for (const input of traces) yield* read([input]);
    entries.endHooks();
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    return yield { ...reading(), unreadable: error.message };
  }
  entries.end();
  const state = readBefore && { logs: readBefore.snapshot(), lastTime, imported, ...entries.snapshot() };
  yield { ...reading(), state };
}

function unusable(input: string, kind: string): Problem {
  const message = `it holds no usable hook record, and seems to be ${kind}`;
  return { code: UNUSABLE, message, input, line: 1, skipped: true };
}
