/** Assembles Claude Code's model calls, each of which is spread over a request row and a row per content block. */
import { replyOf } from "../classification/pi-messages.ts";
import type { JsonObject, Micros, Outcome } from "../core/events.ts";
import type { LlmEnd } from "../core/signals.ts";
import { anthropicSpending } from "../models/usage.ts";

export interface Request {
  readonly id?: string;
  readonly at: Micros;
  readonly model?: string;
  readonly purpose?: string;
  readonly input?: JsonObject;
  /** Older versions write no request rows, so the call is dated from the row before it. */
  readonly supposed?: boolean;
}

export interface Reply {
  readonly request: Request;
  readonly key: string | undefined;
  readonly responseId: string | undefined;
  at: Micros;
  model?: string;
  /** Every row repeats it, and the last is right. */
  usage?: unknown;
  costUsd?: number;
  stopReason?: string;
  aborted?: boolean;
  text?: string;
  readonly toolCalls: JsonObject[];
}

function callOf({ model, purpose, input, supposed }: Request): LlmEnd {
  return { type: "llm.end", provider: "anthropic", model, purpose, input, startSupposed: supposed };
}

export function endOfReply(reply: Reply, partial: boolean): LlmEnd {
  return Object.assign(callOf(reply.request), anthropicSpending(reply.usage), {
    // With no id of any kind, its time still tells it from a second reading of itself.
    id: reply.responseId === undefined ? (reply.key ?? `${reply.request.at}/${reply.at}`) : undefined,
    model: reply.model ?? reply.request.model,
    responseId: reply.responseId,
    finishReason: reply.stopReason,
    costUsd: reply.costUsd,
    outcome: reply.aborted ? "interrupted" : "ok",
    output: replyOf(reply.text, reply.toolCalls),
    partial,
  } satisfies Partial<LlmEnd>);
}

export interface Failure {
  outcome?: Outcome;
  error?: string;
  httpStatus?: number;
  inferred?: string;
}

export function endOfFailure(request: Request, failure: Failure): LlmEnd {
  return { ...callOf(request), id: request.id ?? `${request.at}`, ...failure };
}
