/** Finds, or opens, the run and turn that an observation on the main thread belongs to. */
import type { JsonObject, Micros } from "../core/events.ts";
import { UNNAMED_RUN } from "./lookup.ts";
import { type Memo, recall } from "./recent-ids.ts";
import { announce, release } from "./release.ts";
import { rootOf } from "./root.ts";
import { settle } from "./settlement.ts";
import type { Counters, Run, Scope, Step, Turn } from "./state.ts";
import { endOpen, open } from "./tree.ts";

/** Transcripts round their times down to the millisecond. */
const ROUNDING = 999;
/** A row may be written just after the hooks that follow what it records. */
const ROW_DELAY = 10_000;

function rowTime({ observation }: Step): Micros {
  const [first] = observation.signals;
  const isSupposed = first?.type === "llm.end" && first.startSupposed;
  return ((isSupposed ? undefined : observation.since) ?? observation.at) + ROUNDING;
}

/** The unwritten run that the observation speaks of. It may have ended. */
export function findRun(step: Step): Run | undefined {
  const { runs } = step.session;
  const key = step.observation.runKey;
  const keyed = key === undefined ? undefined : runs.named(key).at(-1);
  let run = keyed;
  if (!keyed && step.fromHook) {
    const { current } = runs;
    if (key === undefined && !current?.end) run = current;
  } else if (!keyed) {
    // Hooks that name no run can be matched only by time.
    const time = rowTime(step);
    run = (key === undefined ? runs : runs.keyless()).findLast(({ at }) => at <= time);
    // A call with no start of its own is dated from the prompt's row, which is written before the prompt's hook.
    run ??= runs.keyless().findLast(({ at }) => at <= step.at);
  }
  if (run && step.fromHook) run.facts.hookedUntil = step.at;
  return run;
}

/** Whether hooks have already told this part of the run, so that a row can only add detail. */
export function isCovered(step: Step, run: Run): boolean {
  if (step.fromHook) return false;
  if ((run.facts.hookedUntil ?? 0) + ROW_DELAY >= step.at) return true;
  if (run.hooked && !run.end && !run.facts.latest) return true;
  // Relay's pi hooks are silent from a turn's start until the model has replied.
  for (const turn of run.turns ?? []) {
    if (turn.hooked && !turn.end && !turn.facts.replied) return true;
  }
  return false;
}

export function wasClosed(step: Step): boolean {
  const key = step.observation.runKey;
  return key !== undefined && recall(step.session.recent, "run", key) !== undefined;
}

export function isLatestTurn(run: Run, turn: Scope): boolean {
  return turn.counters?.turn_seq === run.facts.latest?.turn_seq;
}

/** The turn that was open when the observed activity began. It may have ended. */
export function findTurn(step: Step, run: Run): Turn | undefined {
  const { attempt } = step.observation;
  let found: Turn | undefined;
  for (const child of run.turns ?? []) {
    const fits =
      attempt === undefined ? child.at <= rowTime(step) : child.counters?.attempt_index === attempt;
    if (step.fromHook ? isLatestTurn(run, child) : fits || !found) found = child;
  }
  return found;
}

interface Start {
  at?: Micros;
  inferred?: string;
  data?: JsonObject;
}

export function openRun(step: Step, start: Start, continued?: Counters): Run {
  const { session, observation } = step;
  const root = rootOf(step);
  // Late work for an old prompt must not disturb the current one.
  const isCurrent = !continued || continued.run_seq === session.nextRunSeq - 1;
  if (isCurrent) for (const earlier of session.runs.unsettled()) settle(step, earlier, "superseded");
  const counters = { run_seq: continued?.run_seq ?? session.nextRunSeq++ };
  const run = open(step, root, {
    role: "run",
    facts: {
      key: observation.subagentId === undefined ? observation.runKey : undefined,
      attempt: continued?.attempt_index ?? observation.attempt ?? 0,
      attemptOpen: false,
      stops: 0,
      hookedUntil: step.fromHook ? step.at : undefined,
      failedTools: 0,
      lanes: {},
    },
    identity: continued ? `continued/${session.serial++}` : `${counters.run_seq}/${observation.runKey ?? ""}`,
    name: session.agent,
    counters,
    ...start,
  });
  root.facts.hadRun = true;
  if (session.nextRunLink && !continued) {
    run.facts.supervisedBy = session.nextRunLink.uuid;
    run.traceParent = session.nextRunLink.parent;
    session.nextRunLink = undefined;
  }
  session.runs.add(run, isCurrent ? "last" : "first");
  announce(step, run);
  return run;
}

export function openTurn(step: Step, run: Run, start: Start, id?: string): Turn {
  const { session } = step;
  for (const earlier of run.turns ?? []) {
    if (earlier.end) continue;
    endOpen(step, earlier, "superseded");
    release(step, earlier);
  }
  const { facts } = run;
  facts.attempt = Math.max(facts.attempt + (facts.stopped ? 1 : 0), step.observation.attempt ?? 0);
  facts.stopped = undefined;
  session.runs.reopen(run);
  facts.latest = {
    run_seq: run.counters?.run_seq ?? 0,
    attempt_index: facts.attempt,
    turn_seq: session.nextTurnSeq++,
  };
  session.lastCounters = facts.latest;
  const turn = open(step, run, {
    role: "turn",
    facts: { id, tools: 0 },
    identity: `${facts.latest.turn_seq}`,
    name: session.agent,
    counters: facts.latest,
    ...start,
  });
  announce(step, turn);
  return turn;
}

/** The latest run, if we closed it before the agent did, as a gateway does when it shuts down. */
function cutShort({ session, fromHook }: Step): Memo | undefined {
  const memo = fromHook && session.runs.size === 0 ? recall(session.recent, "run", UNNAMED_RUN) : undefined;
  const isLatest = memo?.counters?.run_seq === session.nextRunSeq - 1;
  return isLatest && !memo.reported && !memo.resumable ? memo : undefined;
}

/** The run for work that the agent is doing, opened if its start was not reported. */
export function ensureRun(step: Step): Run {
  const found = findRun(step);
  if (found) return found;
  const { runs, recent } = step.session;
  const key = step.observation.runKey;
  const closed = key === undefined ? cutShort(step) : recall(recent, "run", key);
  if (closed?.counters) {
    const run = openRun(step, { inferred: "continuation" }, closed.counters);
    if (closed.resumable) run.facts.attempt++;
    return run;
  }
  const { current } = runs;
  if (step.fromHook && current && !current.end && current.facts.key === undefined && !current.facts.stopped) {
    runs.setKey(current, "key", key);
    return current;
  }
  return openRun(step, { inferred: "start_not_reported" });
}

/** The turn for work that the agent is doing. Work after a stop shows that the stop was blocked. */
export function ensureTurn(step: Step): Turn {
  const run = ensureRun(step);
  const turn = findTurn(step, run);
  const { stopped, attempt } = run.facts;
  const reentered = step.fromHook ? stopped && !run.end : (step.observation.attempt ?? 0) > attempt;
  if (turn && !reentered) return turn;
  return stopped
    ? openTurn(step, run, { at: (stopped.at ?? step.since) + 1, inferred: "resumed_after_stop" })
    : openTurn(step, run, { inferred: "start_not_reported" });
}
