/** The end of a model call: which call it is, what the report adds, and finishing it. */
import type { LlmEnd } from "../../core/signals.ts";
import { CALLS } from "../joining/model-calls.ts";
import { countRepeat, SOURCES } from "../joining/sources.ts";
import { callKey, discard } from "../tree/lookup.ts";
import { IMPLIED, REPORTED_START } from "../tree/origins.ts";
import { markEnded, reportedEnd } from "../tree/phases.ts";
import { type Memo, recall } from "../tree/recent-ids.ts";
import type { End, Llm, Scope } from "../tree/scope.ts";
import type { Step } from "../tree/session.ts";
import { finish } from "../writing/release.ts";
import { innermost, markLateEnd } from "./marks.ts";
import { describeCall, isPairedByOrder, openCall, parentOfCall, threadKey } from "./model-calls.ts";
import { noteDelegated, uncountedSum } from "./tool-sums.ts";

const keyOf = (spell: (id: string) => string, id: string | undefined): string | undefined =>
  id === undefined ? undefined : spell(id);

/** The call that an end belongs to, opened if need be. There is none if the end is late, repeated or of nothing sent. */
function identify(step: Step, signal: LlmEnd): Llm | undefined {
  const { session } = step;
  const rules = CALLS[step.source];
  const requestKey = keyOf(callKey.request, signal.id);
  const responseKey = keyOf(callKey.response, signal.responseId);
  const byOrder = isPairedByOrder(step, signal);
  const own = session.calls.get(byOrder ? threadKey(step) : (requestKey ?? ""));
  const twin = session.calls.get(responseKey ?? "");
  const writtenTwin = recall(session.recent, "llm", responseKey ?? "");
  // Some providers give every response the same id, so it identifies a call only across sources.
  const ifSame = <Twin extends Llm | Memo>(other: Twin | undefined): Twin | undefined =>
    signal.stamp === undefined || rules.isFromOtherSource(other) ? other : undefined;
  const wasTold = rules.wasToldInPart(session, responseKey ?? requestKey, signal);

  // The transcript ran ahead of the hooks, and its scope for this response is already written.
  if (own && writtenTwin?.unhooked) return void discard(step, own);
  const held = own ?? ifSame(twin);
  if (!held) {
    if (wasTold) return undefined;
    const closed = recall(session.recent, "llm", requestKey ?? "") ?? ifSame(writtenTwin);
    return closed ? void markLateEnd(step, closed, signal) : identifyUnnamed(step, signal);
  }
  // A tool's sum is told again once the calls nested in it have been added.
  const mayEndAgain = (own && byOrder) || signal.sumOfTool !== undefined;
  if (!mayEndAgain && rules.hasEnded(held)) return void countRepeat(step);
  if (own && twin && twin !== own && twin.end?.hook === undefined) absorb(step, own, twin);
  return held;
}

function identifyUnnamed(step: Step, signal: LlmEnd): Llm | undefined {
  const rules = CALLS[step.source];
  const alike =
    signal.sumOfTool === undefined && rules.findByLikeness?.(step, signal, parentOfCall(step, signal));
  if (alike) return alike;
  if (signal.maybeUnsent)
    return void noteReply(rules.unsentShowsWork ? parentOfCall(step, signal) : innermost(step), signal);
  const knowsStart = step.observation.since !== undefined && !signal.startSupposed;
  return openCall(step, signal, knowsStart ? REPORTED_START : IMPLIED);
}

function mergeEnd(step: Step, call: Llm, signal: LlmEnd): End {
  const told = reportedEnd(step, signal);
  const chosen = CALLS[step.source].chooseEnd(call, told);
  return {
    ...chosen,
    output: told.output ?? call.end?.output,
    error: chosen.error ?? told.error,
    waitsFor: signal.partial ? "parent" : undefined,
  };
}

export function endCall(step: Step, signal: LlmEnd): void {
  const own = signal.sumOfTool === undefined ? signal : uncountedSum(step, signal, signal.sumOfTool);
  if (own) return endOwnCall(step, own);
  const counted = step.session.calls.get(callKey.request(signal.id ?? ""));
  if (counted) discard(step, counted);
}

function endOwnCall(step: Step, signal: LlmEnd): void {
  if (CALLS[step.source].isRepeatedReply(step.session, signal)) return countRepeat(step);
  const call = identify(step, signal);
  if (!call) return;
  const { usage, costUsd, sumOfTool } = signal;
  const isKnown = SOURCES[step.source].echoes || (sumOfTool !== undefined && call.end?.hook !== undefined);
  if (usage && !isKnown) noteDelegated(step, { usage, costUsd });
  describeCall(step, call, signal);
  if (isPairedByOrder(step, signal)) step.session.calls.delete(threadKey(step));
  if (call.parent && !call.facts.purpose) noteReply(call.parent, signal);
  finish(step, call, mergeEnd(step, call, signal));
}

function noteReply(worker: Scope, { outcome, purpose }: LlmEnd): void {
  if (worker.role !== "turn" || purpose) return;
  worker.facts.replied = true;
  worker.facts.lastCallOutcome = outcome;
}

/** The transcript reported the call before its hook did. One scope stands for both. */
function absorb(step: Step, call: Llm, twin: Llm): void {
  call.data ??= twin.data;
  if (!call.end && twin.end) markEnded(call, twin.end);
  call.recorded = true;
  discard(step, twin);
}
