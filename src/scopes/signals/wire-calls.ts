/** Signals from the wire, and the requests that nothing else will report. */
import type { WireEnd, WireStart } from "../../core/signals.ts";
import { awaitsReport, hasHooks, placeOf } from "../joining/wire.ts";
import { LIMITS, SILENCE } from "../tree/limits.ts";
import type { Root, Scope, WireRequest } from "../tree/scope.ts";
import type { Step } from "../tree/session.ts";
import { isUnplaced, rootOf } from "../tree/shape.ts";
import { release } from "../writing/release.ts";
import { cutOff, waitingRequests, writeAlone } from "../writing/wire-join.ts";
import { place } from "./spawns.ts";
import { workerOf } from "./subagents.ts";

export function startRequest(step: Step, { type: _, ...start }: WireStart): void {
  const { runKey, subagentId, subagentType } = step.observation;
  const root = rootOf(step);
  root.facts.requests ??= [];
  root.facts.requests.push({ ...start, at: step.at, runKey, subagentId, subagentType });
  if (hasHooks(step.session, root, start) || start.purpose || (runKey ?? subagentId) === undefined) return;
  // Without hooks, the request's own ids are all there is to make a turn or a subagent of.
  const worker = workerOf(step);
  if (worker.role === "subagent" && worker.facts.unplaced) place(step, worker, undefined);
}

export function endRequest(step: Step, end: WireEnd): void {
  const request = waitingRequests(step).find(({ id }) => id === end.id);
  if (!request || request.end) {
    const message = "A model call ended after its scope had been closed, so its usage may be missing.";
    return step.effects.report({ code: "late_response", message });
  }
  request.end = end;
  request.endedAt = Math.max(step.at, request.at);
  if (request.awaitedSince !== undefined) release(step, rootOf(step));
}

function parentOf(step: Step, root: Root, request: WireRequest): Scope {
  const { at, subagentId, subagentType } = request;
  if (subagentId === undefined || step.session.subagents.has(subagentId))
    return placeOf(step.session, request) ?? root;
  // No hook has spoken of this subagent.
  const observation = { at, subagentId, subagentType, signals: [] };
  return workerOf({ ...step, observation, source: "record", at, since: at });
}

/** Writes the requests that need wait no longer at `now`, so that a long turn does not hold them back. */
export function sweepRequests(step: Step, now = step.at): void {
  const { session } = step;
  const { root } = session;
  const requests = waitingRequests(step);
  if (!root || requests.length === 0) return;
  const excess = requests.length - LIMITS.waitingRequests;
  for (const [index, request] of [...requests].entries()) {
    const isForced = index < excess;
    // A tap that was killed, or forgotten, must not hold up a run for good.
    if (!request.end && (isForced || now - (request.awaitedSince ?? now) >= SILENCE.stoppedRun)) {
      cutOff(request);
      release(step, root);
    }
    if (!request.end || root.phase === "written") continue;
    if (!isForced && awaitsReport(session, root, request, now)) continue;
    // Writing one scope can take in further requests.
    if (!requests.includes(request)) continue;
    const parent = parentOf(step, root, request);
    if (requests.includes(request) && (isForced || !isUnplaced(parent))) writeAlone(step, parent, request);
  }
}
