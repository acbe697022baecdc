/** Decides when a scope is written. Waiting beats guessing, but nothing waits without a reason. */
import type { End, Scope, Step } from "./state.ts";
import { joinRequests } from "./wire-join.ts";
import { writeEnd, writeStart } from "./writing.ts";

export function isUnplaced(scope: Scope | undefined): boolean {
  if (!scope || scope.start) return false;
  return (scope.role === "subagent" && scope.facts.unplaced) || isUnplaced(scope.parent);
}

/** Writes a start at once, unless more may yet be learnt about it. */
export function announce(step: Step, scope: Scope): void {
  const { session } = step;
  if (scope.start) return;
  if (session.readUpTo !== undefined && scope.role !== "session") {
    if (step.fromHook || scope.hooked)
      session.unannounced = (session.unannounced ?? new Set<Scope>()).add(scope);
  } else if (!isUnplaced(scope)) writeStart(step, scope);
}

/** Only the end of its script shows what a scripted call hangs from. */
function isFinalStart(scope: Scope | undefined): boolean {
  return (
    !scope ||
    scope.start !== undefined ||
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
  const mayResume = scope.role === "subagent" || (end.provisional === true && scope.role !== "run");
  return (mayResume && !scope.parent?.end) || isUnplaced(scope);
}

function writeIfDue(step: Step, scope: Scope): boolean {
  if (scope.written || !scope.end || scope.children?.size || waits(step, scope, scope.end)) return false;
  if (!joinRequests(step, scope)) return false;
  if (!scope.written) writeEnd(step, scope, scope.end);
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

/** Writes what waited for the transcript, without passing the runs that only their subagents hold open. */
export function releaseRead(step: Step): void {
  const branches = [...(step.session.awaitingRows ?? [])].sort((a, b) => a.at - b.at);
  step.session.awaitingRows = undefined;
  for (const branch of branches) release(step, branch);
}
