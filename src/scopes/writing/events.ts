/** Turns scopes into events. Containment is enforced here, whatever times the signals gave. */
import type { EndMetadata, Mark, ScopeStart } from "../../core/events.ts";
import { LIMITS } from "../tree/limits.ts";
import { unindex } from "../tree/lookup.ts";
import { labelOf, startLabelOf } from "../tree/origins.ts";
import type { End, Llm, Scope, WaitingMark } from "../tree/scope.ts";
import type { Step } from "../tree/session.ts";
import { countersOf, detach, runOf } from "../tree/shape.ts";
import { approvalWaitMs } from "./approvals.ts";
import { describeEnd, metadataOf, outcomeOf } from "./event-fields.ts";
import { uuidOf, uuidOfScope } from "./ids.ts";
import { keepLooseEnds } from "./run-status.ts";
import { rollUp } from "./totals.ts";

const NO_MARKS: readonly Mark[] = Object.freeze([]);

export function writeStart(step: Step, scope: Scope): ScopeStart {
  if (scope.startEvent) return scope.startEvent;
  const { session, effects } = step;
  const parent = scope.parent && writeStart(step, scope.parent);
  const { role, hook } = scope;
  const subagentId = scope.subagentId ?? parent?.metadata.subagent_id;
  const start: ScopeStart = {
    kind: "start",
    uuid: uuidOfScope(step, scope, parent),
    parentUuid: parent?.uuid ?? null,
    role,
    name: scope.name,
    at: Math.max(scope.at, parent?.at ?? 0),
    toolCallId: scope.role === "tool" ? scope.facts.id : undefined,
    model: scope.role === "llm" ? scope.facts.model : undefined,
    data: scope.data ?? null,
    metadata: metadataOf(session, countersOf(scope), {
      role,
      hook,
      subagentId,
      inferred: startLabelOf(scope),
    }),
    attributes: session.attributes,
  };
  scope.startEvent = start;
  scope.data = undefined;
  session.unannounced?.delete(scope);
  effects.emit(start);
  for (const mark of scope.waitingMarks ?? []) writeMark(step, scope, mark);
  scope.waitingMarks = undefined;
  return start;
}

export function writeMark(step: Step, owner: Scope, { name, at, data, inferred, reason }: WaitingMark): void {
  const start = writeStart(step, owner);
  const mark: Mark = {
    kind: "mark",
    uuid: uuidOf(`${start.uuid}/mark/${owner.markCount++}`),
    parentUuid: start.uuid,
    name,
    at: Math.max(at, start.at),
    data,
    metadata: metadataOf(step.session, start.metadata, { subagentId: start.metadata.subagent_id, inferred }),
    attributes: step.session.attributes,
  };
  if (reason !== undefined) mark.metadata.reason = reason;
  owner.lastAt = Math.max(owner.lastAt, mark.at);
  owner.marks ??= [];
  if (owner.marks.length < LIMITS.marksPerScope) owner.marks.push(mark);
  step.effects.counts.marks++;
  step.effects.emit(mark);
}

/** The scope's children must have been written. */
export function writeEnd(step: Step, scope: Scope, end: End): void {
  const { session, effects } = step;
  const start = writeStart(step, scope);
  const at = Math.max(end.at ?? 0, scope.lastAt, start.at + 1);
  const outcome = outcomeOf(scope, end);
  const hasOwnCost = scope.role === "llm" && scope.facts.costUsd !== undefined;
  if (scope.role === "llm" && !hasOwnCost) price(step, scope);
  const inferred = labelOf(end.inferred, end.timeSupposed);
  const origin = { role: scope.role, hook: end.hook, subagentId: start.metadata.subagent_id, inferred };
  const metadata = metadataOf(session, start.metadata, origin) as EndMetadata;
  metadata.outcome = outcome;
  describeEnd(scope, metadata);
  if (hasOwnCost) metadata.cost_reported = true;
  if (scope.role === "tool") metadata.approval_wait_ms = approvalWaitMs(scope, end, at);

  const run = runOf(scope);
  const marks = scope.marks ?? NO_MARKS;
  effects.emit({
    kind: "end",
    start,
    at,
    data: end.output ?? null,
    error: end.error,
    metadata,
    attributes: session.attributes,
    marks,
    omittedMarks: scope.markCount - marks.length,
    sessionUuid: session.root?.startEvent?.uuid ?? start.uuid,
    runUuid: run?.startEvent?.uuid,
    sessionTraceParent: session.root?.traceParent,
    runTraceParent: run && (run.traceParent ?? session.root?.traceParent),
  });

  rollUp(scope, start.at, outcome);
  if (scope.parent) scope.parent.lastAt = Math.max(scope.parent.lastAt, at);
  detach(scope);
  keepLooseEnds(session, scope);
  unindex(step, scope);
  effects.counts.scopes[scope.role]++;
}

function price(step: Step, { facts, at }: Llm): void {
  const { model, provider, usage, longCacheWriteTokens, billing } = facts;
  if (model && usage)
    facts.costUsd = step.effects.price({ model, provider, usage, longCacheWriteTokens, billing, at });
}
