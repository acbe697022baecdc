/** The first half of `replay`: logs in, masked entries out. */

import type { Problem } from "../cli/ui/summary.ts";
import { WaitingDiagnostics } from "../core/diagnostics.ts";
import type { Micros } from "../core/events.ts";
import { InputError } from "../core/input-error.ts";
import { nestsDeeperThan } from "../core/json.ts";
import type { SessionRef } from "../core/signals.ts";
import { JOURNAL_KINDS } from "../journal/records.ts";
import { readHookLogs } from "../logs/hook-logs.ts";
import { fileInput, type Input, metered } from "../logs/input.ts";
import type { SessionTotals } from "../logs/printed/player.ts";
import { ReadBefore, type ReadLogs } from "../logs/read-before.ts";
import { type LogRecord, PRINTED, type ReadOptions } from "../logs/records.ts";
import type { IntakeCounts, IntakeOptions } from "../pipeline/intake.ts";
import type { ImportState, Portion } from "../transcripts/past-reader.ts";
import { ReplayEntries } from "./entries.ts";
import { damaged, inReadingOrder } from "./journal-inputs.ts";
import type { LoggedHook } from "./logged-hooks.ts";
import { isFile, isZstdSession, opensAsTranscript, readSessionFiles } from "./sessions.ts";
import { unusable } from "./yield.ts";

/** A journal's values were cut well short of this depth, and a far deeper one could not be copied between threads. */
const MAX_JOURNAL_DEPTH = 200;

/** What `--state` keeps of the logs themselves. */
export interface ReplayState {
  readonly logs: ReadLogs;
  readonly agents: [session: string, agent: string][];
  /** Made-up times go on from here. */
  readonly lastTime?: Micros;
  readonly totals?: SessionTotals;
  readonly imported?: ImportState;
}

export interface ReplayPlan extends Pick<IntakeOptions, "content" | "mask"> {
  readonly paths: readonly string[];
  readonly agent?: string;
  readonly utcOffset?: string;
  /** With `--state`. It is empty the first time. */
  readonly earlier?: Partial<ReplayState>;
  /** A later replay will carry on, so what is under way stays open. */
  readonly awaitsMore?: boolean;
}

/** The totals so far. */
export interface Tally {
  copies: number;
  readBefore: number;
  inferredTimes: number;
}

export interface Reading {
  /** Hooks, and a journal's records as they were written. */
  readonly items: readonly (LoggedHook | LogRecord)[];
  /** A stretch of a session file. */
  readonly portion?: Portion;
  /** The sessions of printed runs that nothing more is expected of. */
  readonly finished: readonly SessionRef[];
  readonly problems: readonly Problem[];
  /** How many more bytes of the inputs have been read. */
  readonly bytes: number;
  readonly counts: IntakeCounts;
  readonly tally: Tally;
  readonly lastTime?: Micros;
  /** On the last one, if the plan has an `earlier`. */
  readonly state?: ReplayState;
  /** On the last one, if an input could not be read. */
  readonly unreadable?: string;
}

export async function* recordsOf(logs: readonly Input[], options: ReadOptions): AsyncGenerator<LogRecord[]> {
  for (const group of inReadingOrder(logs)) yield* readHookLogs(group, { ...options, kinds: JOURNAL_KINDS });
}

export function readLogFiles(plan: ReplayPlan): AsyncGenerator<Reading> {
  return readLogs(plan.paths.map(fileInput), plan);
}

export async function* readLogs(inputs: readonly Input[], plan: ReplayPlan): AsyncGenerator<Reading> {
  const { earlier, utcOffset, awaitsMore } = plan;
  const readBefore = earlier && new ReadBefore(earlier.logs);
  const problems = new WaitingDiagnostics<Problem>();
  const entries = new ReplayEntries(plan, problems.add);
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
    const options = { utcOffset, awaitsMore, takesSessionFile, filterOfInput, after: lastTime };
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
        else if (nestsDeeperThan(record.payload, MAX_JOURNAL_DEPTH)) problems.add(damaged(record));
        else entries.addJournal(record);
      }
      yield reading();
    }
  }

  const all = inputs.map((input) => metered(input, (more) => (bytes += more)));
  // Session files wait for the hooks, which may tell of the same sessions.
  const sessionFiles = all.filter(isZstdSession);
  const logs = all.filter((input) => !sessionFiles.includes(input));
  try {
    yield* read(logs, (input) => isFile(input) && sessionFiles.push(input) > 0);
    entries.endHooks();
    const transcripts = new Set(sessionFiles.filter(opensAsTranscript));
    for (const input of sessionFiles) if (!transcripts.has(input)) yield* read([input]);
    const asked = { report: problems.add, isWanted: entries.isUntold };
    for (const portion of transcripts.size > 0 ? readSessionFiles([...transcripts], plan, asked) : []) {
      bytes += portion.bytes;
      imported = portion.state ?? imported;
      yield reading(portion);
    }
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    return yield { ...reading(), unreadable: error.message };
  }
  entries.end();
  const state = readBefore && { logs: readBefore.snapshot(), lastTime, imported, ...entries.snapshot() };
  yield { ...reading(), state };
}
