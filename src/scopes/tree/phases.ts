/** Every change of a scope's phase. None of them writes anything. */
import type { Outcome } from "../../core/events.ts";
import type { Ending } from "../../core/signals.ts";
import type { End, Phase, Run, Scope, Subagent } from "./scope.ts";
import type { Step } from "./session.ts";

function enter(scope: Scope, phase: Phase, end: End | undefined): void {
  const changing: { phase: Phase; end: End | undefined } = scope;
  changing.phase = scope.phase === "written" ? "written" : phase;
  changing.end = end;
}

/** For a scope inside one that is being finished. Any other is ended by `finish`, which also writes what is due. */
export function markEnded(scope: Scope, end: End): void {
  enter(scope, "ended", end);
}

export function markStopped(run: Run, stop: End): void {
  run.facts.stop = stop;
  enter(run, "stopped", undefined);
}

/** More work has come for it. */
export function reopen(scope: Run | Subagent): void {
  if (scope.role === "run") scope.facts.stop = undefined;
  enter(scope, "open", undefined);
}

export function markWritten(scope: Scope): void {
  enter(scope, "written", scope.end);
}

export function reportedEnd({ at, observation }: Step, ending: Ending): End {
  return {
    at,
    knownAt: at,
    hook: observation.hook,
    outcome: ending.outcome,
    output: ending.output,
    error: ending.error,
    inferred: ending.inferred,
    timeSupposed: observation.timeInferred,
    waitsFor: undefined,
  };
}

/** Whether the agent itself reported this end, whatever we know of its time. */
export function isReported(end: End | undefined): boolean {
  return end !== undefined && end.inferred === undefined;
}

/** Ends whatever is still open in and at `scope`. An interrupt cuts them off now; others end at their last activity. */
export function endOpen(step: Step, scope: Scope, reason: string, outcome?: Outcome): void {
  for (const child of scope.children ?? []) endOpen(step, child, reason, outcome);
  if (scope.end) return;
  const cutOff = outcome === "interrupted" && !wasLeftBehind(scope) && { at: step.at, outcome };
  markEnded(scope, { knownAt: step.at, inferred: reason, ...cutOff });
}

/** An agent may report no end for a refused call, and just ask the model again. */
export function wasLeftBehind({ role, at, parent }: Scope): boolean {
  if (role !== "tool" || (parent?.role !== "turn" && parent?.role !== "subagent")) return false;
  return (parent.facts.lastCallAt ?? 0) > at;
}
