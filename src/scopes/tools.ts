import type { ToolEnd, ToolStart } from "../core/signals.ts";
import { noteRunningTime } from "./approvals.ts";
import { kindOf } from "./lookup.ts";
import { markLateEnd } from "./marks.ts";
import { type Memo, REPORTED, recall, remember } from "./recent-ids.ts";
import { announce, release } from "./release.ts";
import { rootOf } from "./root.ts";
import { noteSpawn, spawnReturned } from "./spawns.ts";
import type { End, Scope, Step, Tool } from "./state.ts";
import { workerOf } from "./subagents.ts";
import { attach, canNest, countRepeat, isReported, open, reportedEnd } from "./tree.ts";

type ToolSignal = ToolStart | ToolEnd;

function recallTool({ session }: Step, signal: ToolSignal): Memo | undefined {
  return signal.id === undefined ? undefined : recall(session.recent, kindOf(signal), signal.id);
}

/** Claude Code can exit before a call, and make it when the session is resumed. */
function wasDeferred({ session, fromHook }: Step, { life }: Memo): boolean {
  return fromHook && life !== undefined && life < session.lives && session.root?.facts.announced === true;
}

function parentOf(step: Step, signal: ToolSignal): Scope {
  if (signal.byUser) return rootOf(step);
  const caller = signal.parentId === undefined ? undefined : step.session.tools.get(signal.parentId);
  return caller && canNest(step, undefined, caller) ? caller : workerOf(step);
}

function openTool(step: Step, signal: ToolSignal, inferred?: string): Tool {
  const { session } = step;
  const { id, byUser } = signal;
  const parent = parentOf(step, signal);
  if (parent.role === "turn") parent.facts.tools++;
  const tool = open(step, parent, {
    role: "tool",
    facts: { id, byUser },
    // The user's commands are numbered from 0 again after a reload.
    identity: id === undefined || byUser ? `#${session.serial++}` : id,
    name: signal.name ?? "unknown_tool",
    at: step.fromHook || inferred ? step.since : step.at,
    data: signal.input,
    inferred,
  });
  session.tools.set(id ?? tool.identity, tool);
  return tool;
}

/** Takes in what a second report of the same call adds. The hooks' name and arguments win. */
function merge(step: Step, tool: Tool, signal: ToolSignal): void {
  const isFirstHook = step.fromHook && !tool.hooked;
  tool.hooked ||= step.fromHook;
  if (tool.start) return;
  if (isFirstHook) {
    tool.name = signal.name ?? tool.name;
    tool.data = signal.input ?? tool.data;
    if (signal.type === "tool.start") tool.hook = step.observation.hook;
  }
  tool.data ??= signal.input;
  const caller = signal.parentId === undefined ? undefined : step.session.tools.get(signal.parentId);
  if (caller && tool.parent?.role !== "tool" && canNest(step, tool, caller)) attach(tool, caller);
}

export function startTool(step: Step, signal: ToolStart): void {
  let tool = signal.id === undefined ? undefined : step.session.tools.get(signal.id);
  if (tool) {
    if (tool.hook === step.observation.hook) countRepeat(step);
    merge(step, tool, signal);
    // Hooks that say nothing of a call until it is over leave its start to the transcript.
    if (!step.fromHook && !tool.start && tool.inferred === "start_not_reported") {
      tool.at = Math.min(tool.at, step.at);
      tool.inferred = undefined;
    }
  } else {
    const closed = recallTool(step, signal);
    if (closed && !wasDeferred(step, closed)) return countRepeat(step);
    tool = openTool(step, signal, closed && "continuation");
  }
  if (signal.checked) tool.facts.phase ??= "checked";
  if (signal.scripted) tool.facts.scripted = true;
  if (signal.spawns && !isReported(tool.end)) noteSpawn(step, tool, signal.spawns === "background");
  announce(step, tool);
  if (signal.endless) finish(step, tool, { knownAt: step.at, inferred: "end_not_reported" });
}

function findWithoutId(step: Step, { name, byUser, input }: ToolEnd): Tool | undefined {
  for (const tool of step.session.tools.values()) {
    if (tool.name !== name || (step.fromHook ? tool.end : tool.recorded)) continue;
    const command = (tool.start?.data ?? tool.data)?.command;
    const sameCommand = command === undefined || command === input?.command;
    if (byUser ? tool.facts.byUser && sameCommand : tool.facts.id === undefined) return tool;
  }
  return undefined;
}

export function endTool(step: Step, signal: ToolEnd): void {
  let tool = signal.id === undefined ? findWithoutId(step, signal) : step.session.tools.get(signal.id);
  if (tool) {
    merge(step, tool, signal);
  } else {
    const closed = recallTool(step, signal);
    if (closed) {
      if (signal.summary) return;
      if (step.fromHook && signal.id !== undefined)
        remember(step.session.recent, kindOf(signal), signal.id, REPORTED);
      return markLateEnd(step, closed, signal);
    }
    // A transcript's result with no call belongs to history that was skipped.
    if (!step.fromHook && signal.name === undefined) return;
    tool = openTool(step, signal, step.observation.since === undefined ? "start_not_reported" : undefined);
  }

  noteRunningTime(step, tool, signal.durationMs);
  if (signal.task && tool.facts.task === undefined) tool.facts.task = signal.task;
  const end = reportedEnd(step, signal);
  if (end.outcome === "error" && tool.facts.phase === "checked" && signal.durationMs === undefined) {
    end.outcome = "blocked";
  }
  if (step.fromHook) {
    // The agent goes on to report a refusal of ours as a failure.
    if (tool.facts.rule !== undefined && end.outcome !== "ok") return;
    tool.facts.rule = signal.rule;
    if (
      tool.end?.hook !== undefined &&
      isReported(tool.end) &&
      (signal.summary || tool.end.hook === end.hook)
    ) {
      return signal.summary ? undefined : countRepeat(step);
    }
    // The call's own end may yet arrive.
    end.provisional = signal.summary && !end.outcome;
    tool.end = tool.recorded && tool.end ? reconcile(end, tool.end) : end;
  } else {
    if (tool.recorded) return;
    tool.recorded = !signal.inferred;
    if (signal.inferred) end.at = undefined;
    tool.end = tool.end ? reconcile(tool.end, end) : end;
    adoptScripted(step, tool, signal);
  }
  tool.facts.exitCode ??= signal.exitCode;
  spawnReturned(step, tool, signal);
  finish(step, tool, tool.end);
}

function finish(step: Step, tool: Tool, end: End): void {
  tool.end = end;
  const awaitsTranscript = step.session.readUpTo !== undefined && !tool.recorded;
  if (awaitsTranscript && (!end.outcome || tool.facts.byUser)) end.provisional = true;
  release(step, tool);
}

/** Hooks have the better times and results. The transcript has the better outcomes. */
function reconcile(hooked: End, recorded: End): End {
  if (!isReported(hooked)) {
    // An interrupted command may run on and succeed, but not for the agent.
    const finishedLater = (recorded.at ?? 0) > hooked.knownAt && recorded.outcome === "ok";
    return hooked.outcome === "interrupted" && (finishedLater || recorded.inferred) ? hooked : recorded;
  }
  if (recorded.inferred) return hooked;
  const saysMore = !hooked.outcome || (hooked.outcome === "error" && recorded.outcome !== "ok");
  return {
    ...hooked,
    provisional: false,
    outcome: saysMore ? (recorded.outcome ?? hooked.outcome) : hooked.outcome,
    output: hooked.output ?? recorded.output,
    error: hooked.error ?? recorded.error,
  };
}

/** A script's calls that never ran leave no row, so only their time links them to it. */
function adoptScripted(step: Step, script: Tool, { scriptedOutcome }: ToolEnd): void {
  if (!scriptedOutcome) return;
  for (const sibling of script.parent?.children ?? []) {
    if (sibling.role !== "tool" || !sibling.facts.scripted || sibling.recorded) continue;
    if (sibling.at < script.at || sibling.at > step.at || !canNest(step, sibling, script)) continue;
    attach(sibling, script);
    if (isReported(sibling.end)) continue;
    sibling.end = { at: step.at, knownAt: step.at, outcome: scriptedOutcome, inferred: "script_ended" };
  }
}
