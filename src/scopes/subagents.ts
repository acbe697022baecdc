import { type SubagentEnd, type SubagentStart, wrap } from "../core/signals.ts";
import { earlierLife } from "./lookup.ts";
import { addMark, markLateEnd } from "./marks.ts";
import { ensureTurn, openRun } from "./placement.ts";
import { hasForgotten, recall } from "./recent-ids.ts";
import { release } from "./release.ts";
import { settle } from "./settlement.ts";
import { likelySpawn, link, place, runOfSpawn } from "./spawns.ts";
import type { End, Run, Step, Subagent, Turn } from "./state.ts";
import {
  countersOf,
  countRepeat,
  endOpen,
  isReported,
  open,
  reportedEnd,
  runOf,
  withTimeReason,
} from "./tree.ts";

/** The turn or subagent that is doing the observed work. */
export function workerOf(step: Step): Turn | Subagent {
  const id = step.observation.subagentId;
  if (id === undefined) return ensureTurn(step);
  return resume(step, id);
}

const SECOND = 1e6;

function isRowBefore({ fromHook, at }: Step, { knownAt }: End): boolean {
  // Some hook scripts round their times down to the second.
  const isRounded = knownAt % SECOND < 1000;
  return !fromHook && at <= knownAt + (isRounded ? SECOND : 0);
}

/** A row may be older than the hooks that have since given the subagent more work. */
function findSubagent(step: Step, id: string): Subagent | undefined {
  const { subagents } = step.session;
  const earlier = subagents.get(earlierLife(id));
  return earlier?.end && isRowBefore(step, earlier.end) ? earlier : subagents.get(id);
}

/** The subagent, at work. One that has stopped goes on in the same scope only while its parent is still open. */
function resume(step: Step, id: string): Subagent {
  const { subagents, recent } = step.session;
  const subagent = findSubagent(step, id);
  if (!subagent)
    return openSubagent(step, id, recall(recent, "subagent", id) ? "continuation" : "start_not_reported");
  if (!subagent.end || isRowBefore(step, subagent.end)) return subagent;
  if (subagent.parent?.end && subagent.parent.role !== "subagent") {
    subagents.set(earlierLife(id), subagent);
    return openSubagent(step, id, "continuation");
  }
  subagent.end = undefined;
  return subagent;
}

function runForStray(step: Step): Run {
  const { runs, lastCounters } = step.session;
  const { current } = runs;
  if (current?.facts.latest) return current;
  if (current || !lastCounters) return runOf(ensureTurn(step)) as Run;
  const run = openRun(step, { inferred: "continuation" }, lastCounters);
  run.facts.latest = lastCounters;
  return run;
}

function openSubagent(step: Step, id: string, inferred?: string, start?: SubagentStart): Subagent {
  const { session } = step;
  const named = start?.spawnedBy === undefined ? undefined : session.spawns.get(start.spawnedBy);
  const continues = inferred === "continuation";
  const spawn = named ?? (continues ? undefined : likelySpawn(session, id));
  const hadRun = session.runs.size > 0;
  const run = (spawn && runOfSpawn(session, spawn)) ?? runForStray(step);
  const subagent = open(step, run, {
    role: "subagent",
    facts: { unplaced: !continues },
    identity: continues ? `${id}/${session.serial++}` : id,
    name: step.observation.subagentType || "subagent",
    data: wrap("prompt", start?.prompt),
    counters: spawn && spawn.counters.run_seq === run.counters?.run_seq ? spawn.counters : run.facts.latest,
    subagentId: id,
    inferred,
  });
  session.subagents.set(id, subagent);
  if (spawn && (spawn.exact || spawn.returned)) place(step, subagent, spawn);
  // A run reopened only to hold it has no main thread that could end it.
  if (!hadRun && run.inferred?.startsWith("continuation")) settle(step, run, "continuation");
  return subagent;
}

export function startSubagent(step: Step, signal: SubagentStart): void {
  const { session, observation } = step;
  const id = observation.subagentId;
  if (id === undefined) return addMark(step, { type: "mark" });
  let subagent = findSubagent(step, id);
  if (subagent || recall(session.recent, "subagent", id)) {
    if (!subagent || subagent.hook !== undefined) countRepeat(step);
    if (!subagent) return;
    if (!subagent.start) {
      subagent.data ??= wrap("prompt", signal.prompt);
      subagent.hook ??= observation.hook;
      if (step.fromHook && observation.subagentType) subagent.name = observation.subagentType;
      if (subagent.inferred?.startsWith("start_not_reported")) subagent.inferred = withTimeReason(step);
    }
  } else {
    subagent = openSubagent(step, id, undefined, signal);
  }
  if (signal.spawnedBy === undefined) return;
  // The caller need not have been known as a tool that starts subagents.
  const counters = countersOf(subagent);
  const toolId = signal.spawnedBy;
  if (counters) session.spawns.add({ toolId, counters, background: true, returned: false, exact: true });
  const spawn = session.spawns.get(toolId);
  if (!spawn) return;
  spawn.background = signal.background ?? spawn.background;
  link(step, spawn, id);
}

export function endSubagent(step: Step, signal: SubagentEnd): void {
  const { session } = step;
  const id = step.observation.subagentId;
  if (id === undefined) return addMark(step, { type: "mark", details: signal.output });
  const closed = session.subagents.has(id) ? undefined : recall(session.recent, "subagent", id);
  if (closed) return markLateEnd(step, closed, signal);
  // A transcript tells of a subagent before its end, so this one was written long ago.
  if (!step.fromHook && !session.subagents.has(id) && hasForgotten(session.recent)) return;
  let subagent = findSubagent(step, id) ?? openSubagent(step, id, "start_not_reported");
  const { end } = subagent;
  if (!step.fromHook && end && isReported(end)) {
    // A further turn that fails may leave no row but its end.
    if (signal.inferred || signal.outcome === end.outcome || isRowBefore(step, end)) return;
    subagent = resume(step, id);
  }
  // Its own background subagents go on without it.
  for (const child of subagent.children ?? []) {
    if (child.role !== "subagent") endOpen(step, child, "subagent_ended", signal.outcome);
  }
  subagent.end = reportedEnd(step, signal);
  if (subagent.facts.unplaced && runOf(subagent)?.end) place(step, subagent, undefined);
  release(step, subagent);
}
