/** Decides when a scope is written. Waiting beats guessing, but nothing waits without a reason. */
import { SOURCES } from "../joining/sources.ts";
import { markEnded } from "../tree/phases.ts";
import type { End, Scope } from "../tree/scope.ts";
import type { Step } from "../tree/session.ts";
import { isUnplaced } from "../tree/shape.ts";
import { writeEnd, writeStart } from "./events.ts";
import { joinRequests } from "./wire-join.ts";

/** Writes a start at once, unless more may yet be learnt about it. */
export function announce(step: Step, scope: Scope): void {
  const { session } = step;
  if (scope.startEvent) return;
  if (session.readUpTo !== undefined && scope.role !== "session") {
    if (SOURCES[step.source].isCurrent || scope.hooked)
      session.unannounced = (session.unannounced ?? new Set<Scope>()).add(scope);
  } else if (!isUnplaced(scope)) writeStart(step, scope);
}

/** Only the end of its script shows what a scripted call hangs from. */
function isFinalStart(scope: Scope | undefined): boolean {
  return (
    !scope ||
    scope.startEvent !== undefined ||
    (!(scope.role === "tool" && scope.facts.scripted) && isFinalStart(scope.parent))
  );
}

/** Shows what is running, once the transcript has been read past its start. */
export function announceRead(step: Step): void {
  const { unannounced, readUpTo = Number.POSITIVE_INFINITY } = step.session;
  for (const scope of unannounced ?? []) {
    if (scope.at > readUpTo || isUnplaced(scope)) continue;
    unannounced?.delete(scope);
    if (!scope.end && isFinalStart(scope)) writeStart(step, scope);
  }
}

function branchOf(scope: Scope): Scope {
  return scope.parent?.parent ? branchOf(scope.parent) : scope;
}

function waits({ session }: Step, scope: Scope, end: End): boolean {
  if (session.readUpTo !== undefined && end.knownAt > session.readUpTo) {
    session.awaitingRows ??= new Set();
    session.awaitingRows.add(branchOf(scope));
    return true;
  }
  // A subagent can be given more work after it stops.
  const waitsForParent = scope.role === "subagent" || end.waitsFor === "parent";
  return (waitsForParent && !scope.parent?.end) || end.waitsFor === "late_ends" || isUnplaced(scope);
}

const hasEnded = (scope: Scope): scope is Scope & { end: End } => scope.phase === "ended";

function writeIfDue(step: Step, scope: Scope): boolean {
  if (!hasEnded(scope) || scope.children?.size || waits(step, scope, scope.end)) return false;
  if (!joinRequests(step, scope)) return false;
  // Joining may have shown that another scope stands for this call.
  if (hasEnded(scope)) writeEnd(step, scope, scope.end);
  return true;
}

function releaseWithin(step: Step, scope: Scope): boolean {
  if (scope.children) for (const child of scope.children) releaseWithin(step, child);
  return writeIfDue(step, scope);
}

/** Writes whatever is due in `scope`, and then each parent that was waiting only for it. */
export function release(step: Step, scope: Scope): void {
  if (!releaseWithin(step, scope)) return;
  let above = scope.parent;
  while (above && writeIfDue(step, above)) above = above.parent;
}

/** The one way to finish a scope. It is written now, or as soon as nothing more can be learnt about it. */
export function finish(step: Step, scope: Scope, end: End): void {
  markEnded(scope, end);
  release(step, scope);
}

/** Writes what waited for the transcript, without passing the runs that only their subagents hold open. */
export function releaseRead(step: Step): void {
  const branches = [...(step.session.awaitingRows ?? [])].sort((a, b) => a.at - b.at);
  step.session.awaitingRows = undefined;
  for (const branch of branches) release(step, branch);
}
