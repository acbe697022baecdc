/** Changes to a session's tree that do not depend on what a signal means. */
import type { JsonObject, Micros, Outcome, Role } from "../core/events.ts";
import type { Ending } from "../core/signals.ts";
import { LIMITS } from "./limits.ts";
import type { Counters, End, Facts, Run, Scope, ScopeOf, Step } from "./state.ts";

export interface Opening<R extends Role> {
  role: R;
  facts: Facts[R];
  identity: string;
  name: string;
  at?: Micros;
  /** Set when this observation is not the scope's own start. */
  inferred?: string;
  data?: JsonObject;
  counters?: Counters;
  subagentId?: string;
}

export function open<R extends Role>(step: Step, parent: Scope | undefined, opening: Opening<R>): ScopeOf<R> {
  const at = opening.at ?? step.since;
  const scope: ScopeOf<R> = {
    role: opening.role,
    facts: opening.facts,
    identity: opening.identity,
    name: opening.name,
    parent: undefined,
    children: undefined,
    turns: undefined,
    at,
    lastAt: at,
    hook: opening.inferred === undefined ? step.observation.hook : undefined,
    inferred: withTimeReason(step, opening.inferred),
    data: opening.data,
    counters: opening.counters,
    subagentId: opening.subagentId,
    traceParent: step.traceParent,
    hooked: step.fromHook,
    recorded: false,
    start: undefined,
    end: undefined,
    written: false,
    marks: undefined,
    markCount: 0,
    waitingMarks: undefined,
    totals: undefined,
  };
  if (parent) attach(scope as Scope, parent);
  step.session.held++;
  step.effects.counts.openScopes++;
  return scope;
}

export function attach(scope: Scope, parent: Scope): void {
  detach(scope);
  scope.parent = parent;
  parent.children ??= new Set();
  parent.children.add(scope);
  if (scope.role !== "turn") return;
  parent.turns ??= new Set();
  parent.turns.add(scope);
}

/** Its parent forgets it. It still knows its parent. */
export function detach(scope: Scope): void {
  scope.parent?.children?.delete(scope);
  if (scope.role === "turn") scope.parent?.turns?.delete(scope);
}

/** Whether `scope` may hang from `parent`: the tree stays a tree, of bounded depth, and written starts stay true. */
export function canNest(step: Step, scope: Scope | undefined, parent: Scope): boolean {
  if (scope?.start || parent.written) return false;
  let depth = scope ? heightOf(scope) : 1;
  for (let above: Scope | undefined = parent; above; above = above.parent) {
    if (above === scope) return false;
    depth++;
  }
  if (depth <= LIMITS.depth) return true;
  step.effects.report({
    code: "too_deep",
    message: `A scope deeper than ${LIMITS.depth} levels was moved up.`,
  });
  return false;
}

function heightOf(scope: Scope): number {
  let below = 0;
  for (const child of scope.children ?? []) below = Math.max(below, heightOf(child));
  return below + 1;
}

export function runOf(scope: Scope | undefined): Run | undefined {
  return !scope || scope.role === "run" ? scope : runOf(scope.parent);
}

export function countersOf(scope: Scope | undefined): Counters | undefined {
  return scope && (scope.counters ?? countersOf(scope.parent));
}

export function reportedEnd(step: Step, ending: Ending): End {
  return {
    at: step.at,
    knownAt: step.at,
    hook: step.observation.hook,
    outcome: ending.outcome,
    output: ending.output,
    error: ending.error,
    inferred: withTimeReason(step, ending.inferred),
  };
}

/** Whether the agent itself reported this end, whatever we know of its time. */
export function isReported(end: End | undefined): boolean {
  return end !== undefined && (end.inferred === undefined || end.inferred === MADE_UP_TIME);
}

/** Ends whatever is still open in and at `scope`. An interrupt cuts them off now; others end at their last activity. */
export function endOpen(step: Step, scope: Scope, reason: string, outcome?: Outcome): void {
  for (const child of scope.children ?? []) endOpen(step, child, reason, outcome);
  if (scope.end) return;
  const cutOff = outcome === "interrupted" && !wasLeftBehind(scope);
  scope.end = cutOff
    ? { at: step.at, knownAt: step.at, outcome, inferred: reason }
    : { knownAt: step.at, inferred: reason };
}

/** Codex reports no end for a refused call, and just asks the model again. */
function wasLeftBehind({ role, at, parent }: Scope): boolean {
  if (role !== "tool" || (parent?.role !== "turn" && parent?.role !== "subagent")) return false;
  return (parent.facts.lastCallAt ?? 0) > at;
}

const MADE_UP_TIME = "time_not_recorded";

export function withTimeReason(step: Step, reason?: string): string | undefined {
  return step.observation.timeInferred ? joinReasons(reason, MADE_UP_TIME) : reason;
}

export function joinReasons(first: string | undefined, second: string | undefined): string | undefined {
  return first && second ? `${first},${second}` : (first ?? second);
}

/** Counts a hook that says nothing new. A transcript is expected to repeat the hooks. */
export function countRepeat(step: Step): void {
  if (step.fromHook) step.effects.counts.repeats++;
}
