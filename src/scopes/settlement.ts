/** Ends runs and sessions. */
import { release } from "./release.ts";
import { placeByOrder } from "./spawns.ts";
import type { End, Run, Step } from "./state.ts";
import { endOpen } from "./tree.ts";

/** The main thread will do no more for this run. Background subagents still keep it from being written. */
export function settle(step: Step, run: Run, reason: string, end?: End): void {
  if (run.end) return;
  placeByOrder(step, run);
  for (const child of run.children ?? []) {
    if (child.role !== "subagent") endOpen(step, child, reason, end?.outcome);
  }
  const { stopped } = run.facts;
  run.end = end ?? (stopped ? { ...stopped } : { knownAt: step.at, inferred: reason });
  release(step, run);
}

/** Writes everything in the session. Without `end`, the agent did not report one, and `reason` says why we close. */
export function closeSession(step: Step, reason: string, end?: End): void {
  const { session } = step;
  const { root } = session;
  if (!root) return;
  session.readUpTo = undefined;
  for (const run of session.runs.all()) {
    const { stopped } = run.facts;
    // With no proof that the stop held, the run's end is our supposition, and the run may resume.
    settle(
      step,
      run,
      reason,
      stopped && !end ? { ...stopped, inferred: reason, provisional: true } : undefined,
    );
    placeByOrder(step, run);
  }
  root.end = root.end ? { ...root.end, provisional: false } : end;
  endOpen(step, root, reason);
  release(step, root);
}
