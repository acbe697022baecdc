/** The first half of `replay`: hook logs in, masked entries out. */
import { WaitingDiagnostics } from "../core/diagnostics.ts";
import type { Micros } from "../core/events.ts";
import { nestsDeeperThan } from "../core/json.ts";
import { JOURNAL_KINDS } from "../gateway/journal/records.ts";
import { AGENT_NAMES, AgentRouter } from "../logs/agent-router.ts";
import { readHookLogs } from "../logs/hook-logs.ts";
import { fileInput, type Input, InputError, metered } from "../logs/input.ts";
import { ReadBefore, type ReadLogs } from "../logs/read-before.ts";
import type { LogRecord, ReadOptions } from "../logs/records.ts";
import { Intake, type IntakeCounts, type IntakeOptions } from "../pipeline/intake.ts";
import { damaged, inReadingOrder } from "./journal-inputs.ts";
import { HookPacker, type LoggedHook } from "./logged-hooks.ts";
import type { Problem } from "./summary.ts";

export const UNDECIDED = "agent_undetected";
export const ASK_FOR_AGENT = `name it with --agent (${AGENT_NAMES.join(", ")})`;

/** A journal's values were cut well short of this depth, and a far deeper one could not be copied between threads. */
const MAX_JOURNAL_DEPTH = 200;

/** What `--state` keeps of the logs themselves. */
export interface ReplayState {
  readonly logs: ReadLogs;
  readonly agents: [session: string, agent: string][];
  /** Made-up times go on from here. */
  readonly lastTime?: Micros;
}

export interface ReplayPlan extends Pick<IntakeOptions, "content" | "mask"> {
  readonly paths: readonly string[];
  readonly agent?: string;
  readonly utcOffset?: string;
  /** With `--state`. It is empty the first time. */
  readonly earlier?: Partial<ReplayState>;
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
  const { content, mask, earlier } = plan;
  const readBefore = earlier && new ReadBefore(earlier.logs);
  const tally: Tally = { copies: 0, readBefore: 0, inferredTimes: 0 };
  const items: (LoggedHook | LogRecord)[] = [];
  const problems = new WaitingDiagnostics<Problem>();
  const packer = new HookPacker();
  let bytes = 0;
  let lastTime = earlier?.lastTime;
  let current: LogRecord | undefined;

  const intake = new Intake({
    content,
    mask,
    onDiagnostic: (found) => problems.add({ ...found, input: current?.input, line: current?.line }),
  });
  const router = new AgentRouter({
    agent: plan.agent,
    known: earlier?.agents,
    onRecord(agent, record): void {
      const { payload, time: at, headers } = record;
      const timeInferred = record.timeInferred || undefined;
      if (timeInferred) tally.inferredTimes++;
      current = record;
      const entry = intake.classify({ agent, payload, at, timeInferred, headers });
      if (entry) items.push(packer.pack(entry, record));
    },
    onUndecided({ input, line }): void {
      const message = `its session does not show which agent wrote it; ${ASK_FOR_AGENT}`;
      problems.add({ code: UNDECIDED, message, input, line, skipped: true });
    },
  });

  function reading(): Reading {
    const more = bytes;
    bytes = 0;
    packer.endBatch();
    tally.readBefore = readBefore?.skipped ?? 0;
    return {
      items: items.splice(0),
      problems: problems.take(),
      bytes: more,
      counts: intake.counts(),
      tally,
      lastTime,
    };
  }

  const logs = inputs.map((input) => metered(input, (more) => (bytes += more)));
  try {
    for await (const records of recordsOf(logs, {
      utcOffset: plan.utcOffset,
      after: lastTime,
      filterOfInput: readBefore && (() => readBefore.newRecordsOfInput()),
      onProblem: problems.add,
      onCopy: () => tally.copies++,
    })) {
      for (const record of records) {
        lastTime = record.time;
        if (record.kind === "hook") router.add(record);
        else if (nestsDeeperThan(record.payload, MAX_JOURNAL_DEPTH)) problems.add(damaged(record));
        else items.push(record);
      }
      yield reading();
    }
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    return yield { ...reading(), unreadable: error.message };
  }
  router.end();
  // A secret that stands as a session's id must not be stored.
  const agents = (): ReplayState["agents"] => router.known().filter(([id]) => intake.masker.text(id) === id);
  yield { ...reading(), state: readBefore && { logs: readBefore.snapshot(), agents: agents(), lastTime } };
}
