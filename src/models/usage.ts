/** The providers' token counts, in our terms. */
import { z } from "zod";
import { compiled, count, lenient } from "../classification/fields.ts";
import type { LlmEnd } from "../core/signals.ts";

export type Spending = Pick<LlmEnd, "usage" | "longCacheWriteTokens">;

const anthropicUsage = compiled(
  z.object({
    input_tokens: count,
    output_tokens: count,
    cache_read_input_tokens: count,
    cache_creation_input_tokens: count,
    cache_creation: lenient(z.object({ ephemeral_1h_input_tokens: count })),
    output_tokens_details: lenient(z.object({ thinking_tokens: count })),
  }),
);

/** Anthropic's own input count leaves out the cache. */
export function anthropicSpending(value: unknown): Spending {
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

const inputDetails = lenient(z.object({ cached_tokens: count, cache_write_tokens: count }));
const outputDetails = lenient(z.object({ reasoning_tokens: count }));

const openAiUsage = z.object({
  input_tokens: count,
  output_tokens: count,
  input_tokens_details: inputDetails,
  output_tokens_details: outputDetails,
  prompt_tokens: count,
  completion_tokens: count,
  prompt_tokens_details: inputDetails,
  completion_tokens_details: outputDetails,
  // DeepSeek's spelling.
  prompt_cache_hit_tokens: count,
});

/** Responses and Chat Completions give the same counts, cache included, under different names. */
export function openAiSpending(value: unknown): Spending {
  const usage = openAiUsage.safeParse(value).data;
  const input = usage?.input_tokens ?? usage?.prompt_tokens;
  const output = usage?.output_tokens ?? usage?.completion_tokens;
  if (!usage || (input === undefined && output === undefined)) return {};
  const cache = usage.input_tokens_details ?? usage.prompt_tokens_details;
  return {
    usage: {
      input_tokens: input ?? 0,
      output_tokens: output ?? 0,
      cache_read_tokens: cache?.cached_tokens ?? usage.prompt_cache_hit_tokens,
      cache_write_tokens: cache?.cache_write_tokens,
      reasoning_tokens: (usage.output_tokens_details ?? usage.completion_tokens_details)?.reasoning_tokens,
    },
  };
}
