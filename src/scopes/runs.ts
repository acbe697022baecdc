/** Signals about runs, attempts and turns. */
import { type RunEnd, type RunStart, type TurnEnd, type TurnStart, wrap } from "../core/signals.ts";
import { callKey } from "./lookup.ts";
import { addMark, markLateEnd } from "./marks.ts";
import {
  ensureRun,
  ensureTurn,
  findRun,
  findTurn,
  isCovered,
  isLatestTurn,
  openRun,
  openTurn,
  wasClosed,
} from "./placement.ts";
import { REPORTED, recall, remember, UNREPORTED } from "./recent-ids.ts";
import { release } from "./release.ts";
import { settle } from "./settlement.ts";
import { placeByOrder } from "./spawns.ts";
import type { Run, Scope, Step } from "./state.ts";
import { countRepeat, endOpen, isReported, reportedEnd, runOf, withTimeReason } from "./tree.ts";

export function startRun(step: Step, signal: RunStart): void {
  const data = wrap("prompt", signal.prompt);
  const known = step.fromHook ? promptedRun(step) : recordedRun(step);
  if (known && (!step.fromHook || known.hook === undefined)) {
    // The other source, or work that outran its prompt, opened the run first.
    if (adoptStart(step, known, signal) || !step.fromHook) return;
  }
  if (known || wasClosed(step)) {
    // Steering: the message joins the run that is under way.
    if (step.fromHook && known) addMark(step, { type: "mark", details: data });
    else countRepeat(step);
    return;
  }
  const run = openRun(step, { data, inferred: signal.inferred });
  if (signal.withTurn) openTurn(step, run, { data, inferred: signal.inferred });
}

function promptedRun(step: Step): Run | undefined {
  return step.observation.runKey === undefined ? undefined : findRun(step);
}

function recordedRun(step: Step): Run | undefined {
  const { runs } = step.session;
  const { runKey } = step.observation;
  const keyed = runKey === undefined ? undefined : runs.named(runKey)[0];
  if (keyed) return keyed;
  // Late hooks can make two runs fit, and the one that has no prompt's row yet is the likelier.
  const covering = runs.keyless().filter((run) => isCovered(step, run));
  const run = covering.find(({ facts }) => facts.rowKey === undefined) ?? covering[0];
  if (run) runs.setKey(run, "rowKey", runKey);
  return run;
}

function adoptStart(step: Step, run: Run, signal: RunStart): boolean {
  if (run.start) return false;
  const first: Scope | undefined = run.children?.values().next().value;
  for (const scope of signal.withTurn && first?.role === "turn" && !first.start ? [run, first] : [run]) {
    scope.data ??= wrap("prompt", signal.prompt);
    scope.hook ??= step.observation.hook;
    if (!scope.inferred?.startsWith("start_not_reported")) continue;
    scope.inferred = withTimeReason(step, signal.inferred);
    // The transcript may be on another clock, so the start moves only within the session's idle time.
    if (step.at > (step.session.root?.at ?? 0)) scope.at = Math.min(scope.at, step.at);
  }
  return true;
}

export function endRun(step: Step, signal: RunEnd): void {
  const run = findRun(step);
  // Where a transcript can only suppose the end, the hooks know better.
  if (!step.fromHook && (!run || (signal.inferred && isCovered(step, run)))) return;
  if (!run || run.end) {
    if (!run && step.observation.signals.length === 1) addMark(step, { type: "mark" });
    return;
  }
  const { stopped } = run.facts;
  const end = reportedEnd(step, signal);
  settle(step, run, "run_ended", stopped ? { ...stopped, outcome: signal.outcome } : end);
}

export function startAttempt(step: Step): void {
  const { attempt } = step.observation;
  const run = findRun(step);
  if (run && isCovered(step, run)) return;
  const isFirst = !run || (!run.facts.attemptOpen && !run.facts.latest && (attempt ?? 0) === 0);
  if (run && !isFirst && attempt !== undefined && attempt <= run.facts.attempt) {
    if (run.facts.attemptOpen || attempt > 0) return countRepeat(step);
  }
  // Attempt 0 after a finished attempt means that the earlier run's end was lost.
  const opens = !run || (!isFirst && attempt === 0);
  const current = opens ? openRun(step, {}) : run;
  if (!opens && !isFirst) current.facts.attempt = attempt ?? current.facts.attempt + 1;
  current.facts.attemptOpen = true;
  if (!opens && step.fromHook) addMark(step, { type: "mark" });
}

export function endAttempt(step: Step): void {
  const run = findRun(step);
  if (run) run.facts.attemptOpen = false;
  addMark(step, { type: "mark" });
}

/** Clients restart their own turn numbers, so an id holds only within its attempt. */
function turnKey(step: Step, run: Run, id: string): string {
  return `${run.counters?.run_seq}/${step.observation.attempt ?? run.facts.attempt}/${id}`;
}

export function startTurn(step: Step, { id }: TurnStart): void {
  const { session } = step;
  if (!step.fromHook && !findRun(step) && wasClosed(step)) return;
  const run = ensureRun(step);
  const current = findTurn(step, run);
  if (!step.fromHook) {
    const { attempt } = step.observation;
    const isKnown = run.facts.key !== undefined && attempt !== undefined && id === undefined;
    if (isKnown ? current && attempt <= run.facts.attempt : isCovered(step, run)) return;
  } else if (id !== undefined && isSameTurn(step, run, id)) {
    return countRepeat(step);
  }
  if (id !== undefined) remember(session.recent, "turn", turnKey(step, run, id), UNREPORTED);
  if (
    step.fromHook &&
    current &&
    !current.end &&
    current.hook === undefined &&
    current.facts.id === undefined
  ) {
    // Its work arrived first.
    current.facts.id = id;
    return;
  }
  session.calls.delete(callKey.thread(undefined));
  openTurn(step, run, {}, id);
}

/** After the attempt has ended, a known id belongs to a new attempt whose start was lost. */
function isSameTurn(step: Step, run: Run, id: string): boolean {
  if (!recall(step.session.recent, "turn", turnKey(step, run, id))) return false;
  if (run.facts.attemptOpen || step.observation.attempt !== undefined) return true;
  run.facts.attempt++;
  run.facts.attemptOpen = true;
  return false;
}

export function endTurn(step: Step, signal: TurnEnd): void {
  const { session, observation } = step;
  let run = findRun(step);
  if (!step.fromHook) {
    if (run) mergeRecordedEnd(step, run, signal);
    return;
  }
  const closed =
    run || observation.runKey === undefined ? undefined : recall(session.recent, "run", observation.runKey);
  if (closed && !(closed.resumable && signal.stop === "again")) return markLateEnd(step, closed, signal);
  if (!run && signal.id !== undefined) return markLateEnd(step, UNREPORTED, signal);

  const current = run && findTurn(step, run);
  if (run && signal.id !== undefined && (current?.facts.id !== signal.id || current.end)) {
    const seen = recall(session.recent, "turn", turnKey(step, run, signal.id));
    if (seen) return markLateEnd(step, seen, signal);
  }
  if (run && signal.stop === "first" && run.facts.stops > 0) {
    if (observation.runKey !== undefined) return countRepeat(step);
    // With no key to say otherwise, a second first stop ends another prompt.
    if (run.facts.stopped) run = openRun(step, { inferred: "start_not_reported" });
  }
  if (run?.end && (!current || isReported(current.end))) return countRepeat(step);

  const turn = current && (!current.end || run?.end) && current.parent === run ? current : newTurn(step);
  run = runOf(turn) as Run;
  if (signal.id !== undefined) remember(session.recent, "turn", turnKey(step, run, signal.id), REPORTED);
  if (signal.stop) run.facts.stops++;
  finishTurn(step, run, turn, signal);
}

/** The turn whose start was lost. */
function newTurn(step: Step): Scope {
  const turn = ensureTurn(step);
  return turn.end ? openTurn(step, runOf(turn) as Run, { inferred: "start_not_reported" }) : turn;
}

function mergeRecordedEnd(step: Step, run: Run, signal: TurnEnd): void {
  const turn = findTurn(step, run);
  if (!turn || isReported(turn.end) || (run.facts.key === undefined && isCovered(step, run))) return;
  if (!turn.end || !signal.inferred) finishTurn(step, run, turn, signal);
}

function finishTurn(step: Step, run: Run, turn: Scope, signal: TurnEnd): void {
  const end = reportedEnd(step, signal);
  turn.end = end;
  if (signal.refusal) {
    const asking = [...step.session.tools.values()].findLast(
      (tool) => tool.facts.phase === "asking" && !tool.end,
    );
    if (asking) asking.end = reportedEnd(step, { outcome: "blocked", inferred: "permission_refused" });
  }
  if (signal.outcome === "interrupted") {
    placeByOrder(step, run);
    endOpen(step, turn, "interrupted", "interrupted");
  }
  if (isLatestTurn(run, turn)) {
    if (run.end && !isReported(run.end)) run.end = { ...end };
    else if (signal.stop && !run.end) run.facts.stopped = end;
  }
  release(step, turn);
}
