/** The start of a model call, and news of it. A call is written only at its end, since even its name may be learnt late. */
import type { LlmEnd, LlmProgress, LlmStart } from "../../core/signals.ts";
import { CALLS } from "../joining/model-calls.ts";
import { PLACES } from "../joining/places.ts";
import { countRepeat } from "../joining/sources.ts";
import { callKey, indexCall } from "../tree/lookup.ts";
import { IMPLIED, REPORTED_START } from "../tree/origins.ts";
import { reportedEnd } from "../tree/phases.ts";
import { recall } from "../tree/recent-ids.ts";
import { rootOf } from "../tree/root.ts";
import type { Llm, Scope } from "../tree/scope.ts";
import type { Step } from "../tree/session.ts";
import { attach, open, runOf } from "../tree/shape.ts";
import { finish } from "../writing/release.ts";
import { innermost } from "./marks.ts";
import { workerOf } from "./subagents.ts";

type CallSignal = LlmStart | LlmEnd;

export const isPairedByOrder = (step: Step, { id }: CallSignal): boolean =>
  id === undefined && CALLS[step.source].pairsByOrder;

export function parentOfCall(step: Step, signal: CallSignal): Scope {
  const { subagentId } = step.observation;
  if (subagentId !== undefined && !signal.purpose) return workerOf(step);
  // A row that comes after its run was written still counts in the session.
  if (PLACES[step.source].isAfterItsRun(step)) return rootOf(step);
  const startsByOrder = signal.type === "llm.start" && isPairedByOrder(step, signal);
  if (!signal.purpose && !startsByOrder) return workerOf(step);
  const worker = innermost(step);
  return worker.role === "turn" && (signal.outsideTurn || (startsByOrder && worker.facts.replied))
    ? (worker.parent ?? worker)
    : worker;
}

export function openCall(
  step: Step,
  signal: CallSignal,
  beginning = REPORTED_START,
  parent = parentOfCall(step, signal),
): Llm {
  const { session } = step;
  const id = signal.id ?? (signal.type === "llm.end" ? signal.responseId : undefined);
  const call = open(step, parent, {
    role: "llm",
    facts: { id: signal.id, hidesFailures: signal.type === "llm.end" && signal.hidesFailures },
    identity: id ?? `#${session.serial++}`,
    name: "unknown_model",
    beginning,
  });
  if (!signal.purpose && (parent.role === "turn" || parent.role === "subagent")) {
    parent.facts.lastCallAt = Math.max(parent.facts.lastCallAt ?? 0, call.at);
  }
  if (isPairedByOrder(step, signal)) session.calls.set(threadKey(step), call);
  return call;
}

export function threadKey(step: Step): string {
  return callKey.thread(step.observation.subagentId);
}

export function describeCall(step: Step, call: Llm, signal: CallSignal): void {
  const { facts } = call;
  facts.id ??= signal.id;
  facts.model = signal.model ?? facts.model;
  facts.provider ??= signal.provider;
  facts.purpose ??= signal.purpose;
  call.name = facts.model ?? call.name;
  call.data ??= signal.input;
  if (signal.type === "llm.end") {
    facts.responseId ??= signal.responseId;
    facts.stamp ??= signal.stamp;
    facts.finishReason = signal.finishReason ?? facts.finishReason;
    facts.httpStatus ??= signal.httpStatus;
    facts.usage = signal.usage ?? facts.usage;
    facts.longCacheWriteTokens = signal.longCacheWriteTokens ?? facts.longCacheWriteTokens;
    facts.billing = signal.billing ?? facts.billing;
    if (signal.usage) facts.partialUsage = signal.partialUsage;
    facts.costUsd = signal.costUsd ?? facts.costUsd;
  }
  const run = runOf(call);
  if (signal.outsideTurn && run && call.parent?.role === "turn") attach(call, run);
  indexCall(step.session, call);
}

export function startCall(step: Step, signal: LlmStart): void {
  const { calls, recent } = step.session;
  if (signal.id !== undefined) {
    const key = callKey.request(signal.id);
    if (calls.has(key) || recall(recent, "llm", key)) return countRepeat(step);
    return describeCall(step, openCall(step, signal), signal);
  }
  // An agent may announce one request with several events.
  const current = calls.get(threadKey(step));
  const isSame = current && !current.end && current.facts.httpStatus === undefined;
  if (current && !isSame) {
    // A call that no message follows, such as a cache refresh, is over once it is answered.
    const end = current.end ?? { knownAt: step.at, inferred: "end_not_reported" };
    finish(step, current, { ...end, waitsFor: undefined });
  }
  describeCall(step, isSame ? current : openCall(step, signal), signal);
}

export function noteProgress(step: Step, signal: LlmProgress): void {
  let call = step.session.calls.get(threadKey(step));
  if (!call) return;
  if (signal.firstToken) call.facts.firstTokenAt ??= step.at;
  const { httpStatus } = signal;
  if (httpStatus === undefined) return;
  if (call.end) {
    // The provider's client sent the request again without telling the agent.
    const [failed, failure] = [call, call.end];
    const resent: LlmStart = { type: "llm.start", model: failed.facts.model, purpose: failed.facts.purpose };
    call = openCall(step, resent, IMPLIED, failed.parent);
    call.at = (failure.at ?? step.at) + 1;
    describeCall(step, call, resent);
    finish(step, failed, { ...failure, waitsFor: undefined });
  }
  call.facts.httpStatus = httpStatus;
  if (httpStatus < 400 && !call.facts.purpose) return;
  finish(step, call, {
    ...reportedEnd(step, { outcome: httpStatus < 400 ? "ok" : "error" }),
    waitsFor: "parent",
  });
}
