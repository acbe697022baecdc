import type { Ending, HistoryGap, MarkSignal } from "../core/signals.ts";
import { LIMITS } from "./limits.ts";
import { ensureTurn, findRun, findTurn, wasClosed } from "./placement.ts";
import type { Memo } from "./recent-ids.ts";
import { isUnplaced } from "./release.ts";
import { rootOf } from "./root.ts";
import type { Scope, Step, Tool } from "./state.ts";
import { countGap } from "./totals.ts";
import { countRepeat, withTimeReason } from "./tree.ts";
import { writeMark } from "./writing.ts";

/** The innermost scope that is at work, opening none but the session's. */
export function innermost(step: Step, working = false): Scope {
  const { subagentId } = step.observation;
  const subagent = subagentId === undefined ? undefined : step.session.subagents.get(subagentId);
  if (subagent) return subagent;
  const run = findRun(step);
  if (!run) return rootOf(step);
  const turn = findTurn(step, run);
  const during = (end: Scope["end"]): boolean => !end || (!step.fromHook && step.since <= end.knownAt);
  if (turn && during(turn.end)) return turn;
  // What happens around an idle agent must not stretch the run that it has finished.
  return during(run.end) && (working || during(run.facts.stopped)) ? run : rootOf(step);
}

function onlyOpenCall(worker: Scope, name: string): Tool | undefined {
  if ((worker.children?.size ?? 0) > LIMITS.guessedAmong) return undefined;
  let found: Tool | undefined;
  for (const child of worker.children ?? []) {
    if (child.role !== "tool" || child.end || child.name !== name) continue;
    if (found) return undefined;
    found = child;
  }
  return found;
}

function callOf({ session }: Step, { toolId, toolName }: MarkSignal, worker: Scope): Tool | undefined {
  if (toolId !== undefined) return session.tools.get(toolId);
  return toolName === undefined ? undefined : onlyOpenCall(worker, toolName);
}

export function addMark(step: Step, signal: MarkSignal): void {
  const { observation } = step;
  // Claude Code runs a queued prompt with no hook of its own.
  const startsRun = signal.working && observation.runKey !== undefined && !findRun(step) && !wasClosed(step);
  const worker = startsRun ? ensureTurn(step) : innermost(step, signal.working);
  const tool = callOf(step, signal, worker);
  if (tool && signal.phase) tool.facts.phase = signal.phase;

  const owner = signal.onSession ? rootOf(step) : (tool ?? worker);
  const mark = {
    name: signal.name ?? observation.hook ?? "unknown",
    at: step.at,
    data: signal.details ?? null,
    inferred: withTimeReason(step),
    reason: signal.reason,
  };
  // A start that is not yet written may still change, so its marks wait with it.
  if (owner.start) return writeMark(step, owner, mark);
  owner.waitingMarks ??= [];
  if (owner.waitingMarks.length < LIMITS.marksPerScope) owner.waitingMarks.push(mark);
  else if (!isUnplaced(owner)) writeMark(step, owner, mark);
  else
    step.effects.report({
      code: "marks_dropped",
      message: "A subagent with no known parent had too many marks.",
    });
}

export function markGap(step: Step, { reason }: HistoryGap): void {
  countGap(innermost(step));
  addMark(step, { type: "mark", name: "history_missing", reason });
}

/** An end for a scope that is already written: a repeat if the agent had reported one, else news. */
export function markLateEnd(step: Step, closed: Memo, ending: Ending & { id?: string }): void {
  if (closed.reported || !step.fromHook) return countRepeat(step);
  const { id, outcome, error } = ending;
  const details = {
    ...ending.output,
    ...(id && { id }),
    ...(outcome && { outcome }),
    ...(error && { error }),
  };
  addMark(step, { type: "mark", details });
}
