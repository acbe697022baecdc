/** Signals about runs, attempts and turns. */
import { type RunEnd, type RunStart, type TurnEnd, type TurnStart, wrap } from "../../core/signals.ts";
import { findRun, findTurn, isCovered, PLACES } from "../joining/places.ts";
import { RUNS } from "../joining/runs.ts";
import { countRepeat } from "../joining/sources.ts";
import { callKey, isLatestTurn, turnKey, wasClosed } from "../tree/lookup.ts";
import { beginningOf, IMPLIED, restate } from "../tree/origins.ts";
import { endOpen, isReported, markEnded, markStopped, reportedEnd } from "../tree/phases.ts";
import { REPORTED, remember, UNREPORTED } from "../tree/recent-ids.ts";
import type { Run, Scope, Turn } from "../tree/scope.ts";
import type { Step } from "../tree/session.ts";
import { runOf } from "../tree/shape.ts";
import { finish } from "../writing/release.ts";
import { addMark, markLateEnd, markNews } from "./marks.ts";
import { ensureRun, ensureTurn, openRun, openTurn } from "./placement.ts";
import { settle } from "./settlement.ts";
import { placeByOrder } from "./spawns.ts";

export function startRun(step: Step, signal: RunStart): void {
  const rules = RUNS[step.source];
  const data = wrap("prompt", signal.prompt);
  const known = rules.promptedRun(step);
  // The other source, or work that outran its prompt, opened the run first.
  if (known && !known.startEvent && rules.mayRestate(known)) return adoptStart(step, known, signal);
  // Steering: the message joins the run that is under way.
  if (known) return markNews(step, data);
  if (wasClosed(step)) return countRepeat(step);
  const start = { data, beginning: beginningOf(signal.inferred) };
  const run = openRun(step, start);
  if (signal.withTurn) openTurn(step, run, start);
}

function adoptStart(step: Step, run: Run, signal: RunStart): void {
  const first: Scope | undefined = run.children?.values().next().value;
  for (const scope of signal.withTurn && first?.role === "turn" && !first.startEvent ? [run, first] : [run]) {
    scope.data ??= wrap("prompt", signal.prompt);
    scope.hook ??= step.observation.hook;
    if (scope.origin !== "implied") continue;
    restate(step, scope, beginningOf(signal.inferred));
    // The transcript may be on another clock, so the start moves only within the session's idle time.
    if (step.at > (step.session.root?.at ?? 0)) scope.at = Math.min(scope.at, step.at);
  }
}

export function endRun(step: Step, signal: RunEnd): void {
  const run = findRun(step);
  if (!run) return step.observation.signals.length === 1 ? markNews(step) : undefined;
  // Where a transcript can only suppose the end, the hooks know better.
  if (signal.inferred && isCovered(step, run)) return;
  const { stop } = run.facts;
  settle(step, run, "run_ended", stop ? { ...stop, outcome: signal.outcome } : reportedEnd(step, signal));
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
  if (!opens) markNews(step);
}

export function endAttempt(step: Step): void {
  const run = findRun(step);
  if (run) run.facts.attemptOpen = false;
  addMark(step, { type: "mark" });
}

export function startTurn(step: Step, { id }: TurnStart): void {
  const { session } = step;
  const rules = RUNS[step.source];
  if (PLACES[step.source].isAfterItsRun(step)) return;
  const run = ensureRun(step);
  const current = findTurn(step, run);
  if (rules.repeatsTurnStart(step, run, current, id)) return countRepeat(step);
  if (id !== undefined) remember(session.recent, "turn", turnKey(step, run, id), UNREPORTED);
  if (current && rules.wasOutrun(current)) {
    current.facts.id = id;
    return;
  }
  session.calls.delete(callKey.thread(undefined));
  openTurn(step, run, {}, id);
}

export function endTurn(step: Step, signal: TurnEnd): void {
  const ending = RUNS[step.source].identifyTurnEnd(step, signal);
  if (ending.is === "repeat") return countRepeat(step);
  if (ending.is === "late") return markLateEnd(step, ending.closed, signal);
  if (ending.is === "correction") return finishTurn(step, ending.turn, signal);

  if (ending.is === "end_of_next_run") openRun(step, { beginning: IMPLIED });
  const turn = (ending.is === "end" && ending.turn) || turnWithLostStart(step);
  const run = runOf(turn) as Run;
  if (signal.id !== undefined) remember(step.session.recent, "turn", turnKey(step, run, signal.id), REPORTED);
  if (signal.stop) run.facts.stops++;
  finishTurn(step, turn, signal);
}

function turnWithLostStart(step: Step): Turn {
  const turn = ensureTurn(step);
  return turn.end ? openTurn(step, runOf(turn) as Run, { beginning: IMPLIED }) : turn;
}

function finishTurn(step: Step, turn: Turn, signal: TurnEnd): void {
  const run = runOf(turn) as Run;
  const end = reportedEnd(step, signal);
  if (signal.refusal) {
    const asking = [...step.session.tools.values()].findLast(
      (tool) => tool.facts.progress === "asking" && !tool.end,
    );
    if (asking) markEnded(asking, reportedEnd(step, { outcome: "blocked", inferred: "permission_refused" }));
  }
  if (signal.outcome === "interrupted") {
    placeByOrder(step, run);
    endOpen(step, turn, "interrupted", "interrupted");
  }
  if (isLatestTurn(run, turn)) {
    if (run.end && !isReported(run.end)) markEnded(run, { ...end });
    else if (signal.stop && !run.end) markStopped(run, end);
  }
  finish(step, turn, end);
}
