/** Signals about model calls. A call is written only at its end, since even its name may be learnt late. */
import type { LlmEnd, LlmProgress, LlmStart } from "../core/signals.ts";
import { LIMITS } from "./limits.ts";
import { callKey, indexCall, unindex } from "./lookup.ts";
import { innermost, markLateEnd } from "./marks.ts";
import { findRun, wasClosed } from "./placement.ts";
import { REPORTED, recall, remember } from "./recent-ids.ts";
import { release } from "./release.ts";
import { rootOf } from "./root.ts";
import type { Llm, Scope, Session, Step } from "./state.ts";
import { workerOf } from "./subagents.ts";
import { noteDelegated, uncountedSum } from "./tool-sums.ts";
import { attach, countRepeat, isReported, open, reportedEnd, runOf } from "./tree.ts";

type CallSignal = LlmStart | LlmEnd;

function parentOf(step: Step, signal: CallSignal): Scope {
  const { subagentId } = step.observation;
  if (subagentId !== undefined && !signal.purpose) return workerOf(step);
  // A row that comes after its run was written still counts in the session.
  if (!step.fromHook && !findRun(step) && wasClosed(step)) return rootOf(step);
  const pairedByOrder = step.fromHook && signal.id === undefined && signal.type === "llm.start";
  if (!signal.purpose && !pairedByOrder) return workerOf(step);
  const worker = innermost(step);
  return worker.role === "turn" && (signal.outsideTurn || (pairedByOrder && worker.facts.replied))
    ? (worker.parent ?? worker)
    : worker;
}

function openCall(step: Step, signal: CallSignal, inferred?: string, parent = parentOf(step, signal)): Llm {
  const { session } = step;
  const id = signal.id ?? (signal.type === "llm.end" ? signal.responseId : undefined);
  const call = open(step, parent, {
    role: "llm",
    facts: { id: signal.id, hidesFailures: signal.type === "llm.end" && signal.hidesFailures },
    identity: id ?? `#${session.serial++}`,
    name: "unknown_model",
    inferred,
  });
  if (!signal.purpose && (parent.role === "turn" || parent.role === "subagent")) {
    parent.facts.lastCallAt = Math.max(parent.facts.lastCallAt ?? 0, call.at);
  }
  if (step.fromHook && signal.id === undefined) session.calls.set(threadKey(step), call);
  return call;
}

function threadKey(step: Step): string {
  return callKey.thread(step.observation.subagentId);
}

function describe(step: Step, call: Llm, signal: CallSignal): void {
  const { facts } = call;
  facts.id ??= signal.id;
  facts.model = signal.model ?? facts.model;
  facts.provider ??= signal.provider;
  facts.purpose ??= signal.purpose;
  call.name = facts.model ?? call.name;
  call.data ??= signal.input;
  if (signal.type === "llm.end") {
    facts.responseId ??= signal.responseId;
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
    return describe(step, openCall(step, signal), signal);
  }
  // pi announces one request with several events.
  const current = calls.get(threadKey(step));
  const isSame = current && !current.end && current.facts.httpStatus === undefined;
  if (current && !isSame) {
    // A call that no message follows, such as a cache refresh, is over once it is answered.
    if (current.end) current.end.provisional = false;
    current.end ??= { knownAt: step.at, inferred: "end_not_reported" };
    release(step, current);
  }
  describe(step, isSame ? current : openCall(step, signal), signal);
}

export function noteProgress(step: Step, signal: LlmProgress): void {
  let call = step.session.calls.get(threadKey(step));
  if (!call) return;
  if (signal.firstToken) call.facts.firstTokenAt ??= step.at;
  const { httpStatus } = signal;
  if (httpStatus === undefined) return;
  if (call.end) {
    // The provider's client sent the request again without telling the agent.
    const failed = call;
    const resent: LlmStart = { type: "llm.start", model: failed.facts.model, purpose: failed.facts.purpose };
    call = openCall(step, resent, "start_not_reported", failed.parent);
    call.at = (failed.end?.at ?? step.at) + 1;
    describe(step, call, resent);
    if (failed.end) failed.end.provisional = false;
    release(step, failed);
  }
  call.facts.httpStatus = httpStatus;
  if (httpStatus >= 400) call.end = { ...reportedEnd(step, { outcome: "error" }), provisional: true };
  else if (call.facts.purpose) call.end = { ...reportedEnd(step, { outcome: "ok" }), provisional: true };
}

/** The hooks' report of a call that the transcript knows by no id that they share. */
function findUnmatched(step: Step, signal: LlmEnd): Llm | undefined {
  const hasSameUsage = ({ facts }: Llm): boolean => facts.usage?.input_tokens === signal.usage?.input_tokens;
  const matches = (scope: Scope): scope is Llm =>
    scope.role === "llm" &&
    scope.hooked &&
    !scope.recorded &&
    (scope.facts.responseId === undefined || (signal.responseId === undefined && hasSameUsage(scope))) &&
    (scope.facts.purpose === signal.purpose || (signal.usage !== undefined && hasSameUsage(scope))) &&
    (!scope.end?.outcome || scope.end.outcome === signal.outcome);
  const parent = parentOf(step, signal);
  const places = signal.purpose ? new Set([parent, ...step.session.runs.all(), rootOf(step)]) : [parent];
  const candidates = [...places].flatMap((place) => [...(place.children ?? [])].filter(matches));
  return candidates.findLast((call) => call.at <= step.at) ?? candidates[0];
}

/**
 * Whether the call was told before, in part. A subagent's file ends in such a call, which is told again
 * whenever the file is read anew or grows, however long its id has been forgotten by then.
 */
function notePartial(session: Session, key: string, isPartial = false): boolean {
  if (!isPartial) return session.partialCalls?.delete(key) ?? false;
  session.partialCalls ??= new Set();
  const wasTold = session.partialCalls.has(key);
  if (session.partialCalls.size < LIMITS.partialCalls) session.partialCalls.add(key);
  return wasTold;
}

export function endCall(step: Step, signal: LlmEnd): void {
  const own = signal.sumOfTool === undefined ? signal : uncountedSum(step, signal, signal.sumOfTool);
  if (own) return endOwnCall(step, own);
  const counted = step.session.calls.get(callKey.request(signal.id ?? ""));
  if (counted) discard(step, counted);
}

function endOwnCall(step: Step, signal: LlmEnd): void {
  const { calls, recent } = step.session;
  if (step.fromHook && signal.stamp !== undefined) {
    if (recall(recent, "reply", signal.stamp)) return countRepeat(step);
    remember(recent, "reply", signal.stamp, REPORTED);
  }
  const requestKey = signal.id === undefined ? undefined : callKey.request(signal.id);
  const responseKey = signal.responseId === undefined ? undefined : callKey.response(signal.responseId);
  const byRequest = requestKey === undefined ? undefined : calls.get(requestKey);
  const byResponse = responseKey === undefined ? undefined : calls.get(responseKey);
  const inFlight = step.fromHook && !requestKey ? calls.get(threadKey(step)) : undefined;
  // Some providers give every response the same id, so it identifies a call only across sources.
  const own = byRequest ?? inFlight;
  const isAnother = (twin: { recorded?: boolean } | undefined): boolean =>
    signal.stamp !== undefined && (step.fromHook ? !twin?.recorded : twin?.recorded === true);
  let call = own ?? (isAnother(byResponse) ? undefined : byResponse);
  const key = responseKey ?? requestKey;
  const wasTold = !step.fromHook && key !== undefined && notePartial(step.session, key, signal.partial);
  if (!call) {
    if (wasTold) return;
    const written = recall(recent, "llm", responseKey ?? "");
    const closed = recall(recent, "llm", requestKey ?? "") ?? (isAnother(written) ? undefined : written);
    if (closed) return markLateEnd(step, closed, signal);
    if (!step.fromHook && signal.sumOfTool === undefined) call = findUnmatched(step, signal);
  }
  // The transcript ran ahead of the hooks, and its scope for this response is already written.
  if (own && recall(recent, "llm", responseKey ?? "")?.unhooked) return discard(step, own);
  if (!call && signal.maybeUnsent)
    return noteReply(step.fromHook ? innermost(step) : parentOf(step, signal), signal);
  const wasHooked = call?.end?.hook !== undefined;
  // A tool's sum is told again once the calls nested in it have been added.
  if (step.fromHook && !inFlight && wasHooked && signal.sumOfTool === undefined) return countRepeat(step);
  const { usage, costUsd } = signal;
  if (usage && step.fromHook && (inFlight || !wasHooked)) noteDelegated(step, { usage, costUsd });
  const knowsStart = step.observation.since !== undefined && !signal.startSupposed;
  call ??= openCall(step, signal, knowsStart ? undefined : "start_not_reported");
  if (own && byResponse && byResponse.end?.hook === undefined && byResponse !== own)
    absorb(step, own, byResponse);

  describe(step, call, signal);
  const end = reportedEnd(step, signal);
  const earlier = call.end;
  const hooksKnowBetter = !step.fromHook && call.hooked && isReported(earlier);
  call.end = hooksKnowBetter && earlier ? earlier : end;
  call.end.output = end.output ?? earlier?.output;
  call.end.error ??= end.error;
  call.end.provisional = signal.partial;
  if (!step.fromHook) call.recorded = true;
  if (inFlight || (step.fromHook && !requestKey)) calls.delete(threadKey(step));
  if (call.parent && !call.facts.purpose) noteReply(call.parent, signal);
  release(step, call);
}

function noteReply(worker: Scope, { outcome, purpose }: LlmEnd): void {
  if (worker.role !== "turn" || purpose) return;
  worker.facts.replied = true;
  worker.facts.lastCallOutcome = outcome;
}

/** The transcript reported the call before its hook did. One scope stands for both. */
function absorb(step: Step, call: Llm, twin: Llm): void {
  call.data ??= twin.data;
  call.end ??= twin.end;
  call.recorded = true;
  discard(step, twin);
}

function discard(step: Step, call: Llm): void {
  call.parent?.children?.delete(call);
  unindex(step, call);
}
