/** Signals about runs and attempts. */
import { type RunEnd, type RunStart, wrap } from "../../core/signals.ts";
import { findRun, isCovered } from "../joining/places.ts";
import { RUNS } from "../joining/runs.ts";
import { countRepeat } from "../joining/sources.ts";
import { wasClosed } from "../tree/lookup.ts";
import { beginningOf, restate } from "../tree/origins.ts";
import { reportedEnd } from "../tree/phases.ts";
import type { Run, Scope } from "../tree/scope.ts";
import type { Step } from "../tree/session.ts";
import { addMark, markNews } from "./marks.ts";
import { openRun, openTurn } from "./placement.ts";
import { settle } from "./settlement.ts";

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
