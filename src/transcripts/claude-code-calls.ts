/** Assembles Claude Code's model calls, each of which is spread over a request row and a row per content block. */
import { z } from "zod";
import { count, lenient } from "../classification/fields.ts";
import { replyOf } from "../classification/pi-messages.ts";
import type { JsonObject, Micros, Outcome } from "../core/events.ts";
import type { LlmEnd } from "../core/signals.ts";

const anthropicUsage = z.object({
  input_tokens: count,
  output_tokens: count,
  cache_read_input_tokens: count,
  cache_creation_input_tokens: count,
  cache_creation: lenient(z.object({ ephemeral_1h_input_tokens: count })),
  output_tokens_details: lenient(z.object({ thinking_tokens: count })),
});

/** Anthropic's own input count leaves out the cache. */
export function anthropicSpending(value: unknown): Pick<LlmEnd, "usage" | "longCacheWriteTokens"> {
  const usage = anthropicUsage.safeParse(value).data;
  if (!usage || (usage.input_tokens === undefined && usage.output_tokens === undefined)) return {};
  const { cache_read_input_tokens: read, cache_creation_input_tokens: written } = usage;
  return {
    usage: {
      input_tokens: (usage.input_tokens ?? 0) + (read ?? 0) + (written ?? 0),
      output_tokens: usage.output_tokens ?? 0,
      cache_read_tokens: read,
      cache_write_tokens: written,
      reasoning_tokens: usage.output_tokens_details?.thinking_tokens,
    },
    longCacheWriteTokens: usage.cache_creation?.ephemeral_1h_input_tokens,
  };
}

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
