/** The providers' token counts, in our terms. */
import * as z from "zod";
import { compiled, count, lenient } from "../classification/fields.ts";
import { billingOf } from "../core/billing.ts";
import { isObject } from "../core/json.ts";
import type { LlmEnd } from "../core/signals.ts";

export type Spending = Pick<LlmEnd, "usage" | "longCacheWriteTokens" | "billing">;

/** A call that the provider made while it answered another, and billed apart from it. */
export type InnerCall = Spending & Pick<LlmEnd, "model" | "purpose" | "responseId">;

const word = lenient(z.string());

const anthropicUsage = compiled(
  z.object({
    input_tokens: count,
    output_tokens: count,
    cache_read_input_tokens: count,
    cache_creation_input_tokens: count,
    cache_creation: lenient(z.object({ ephemeral_1h_input_tokens: count })),
    output_tokens_details: lenient(z.object({ thinking_tokens: count })),
    server_tool_use: lenient(z.object({ web_search_requests: count })),
    speed: word,
    service_tier: word,
    inference_geo: word,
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
    billing: billingOf({
      tier: usage.speed === "fast" ? usage.speed : usage.service_tier,
      webSearches: usage.server_tool_use?.web_search_requests,
      geo: usage.inference_geo,
    }),
  };
}

const INNER_PURPOSES = new Map<unknown, string>([
  ["advisor_message", "advisor"],
  ["compaction", "compaction"],
]);

/**
 * The `iterations` that Anthropic leaves out of a response's own counts: an advisor's, a compaction's, and
 * those of a model that declined before a fallback answered. Every source gives such a call the same id.
 */
export function anthropicInnerCalls(
  value: unknown,
  outer: Pick<LlmEnd, "model" | "responseId">,
): InnerCall[] {
  if (!isObject(value) || !Array.isArray(value.iterations)) return [];
  const iterations = value.iterations.filter(isObject);
  const fallbackAt = iterations.findLastIndex(({ type }) => type === "fallback_message");
  const servedBy = iterations[fallbackAt]?.model;
  return iterations.flatMap((iteration, index) => {
    const { type, model, output_tokens } = iteration;
    // A model that declines before it writes anything is billed only in rare cases, which usage does not show.
    const declined = index < fallbackAt && model !== servedBy && output_tokens;
    const purpose = INNER_PURPOSES.get(type) ?? (declined ? "declined" : undefined);
    if (!purpose) return [];
    const ownModel = word.parse(model) ?? outer.model;
    // A speed is the outer model's, while the place holds for the whole request.
    const { speed, service_tier, inference_geo } = value;
    const terms = { speed: ownModel === outer.model ? speed : undefined, service_tier, inference_geo };
    const spending = anthropicSpending({ ...terms, ...iteration });
    const responseId = outer.responseId && `${outer.responseId}/${index}`;
    return spending.usage ? [{ ...spending, model: ownModel, purpose, responseId }] : [];
  });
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
export function openAiSpending(
  value: unknown,
  { serviceTier, webSearches }: { serviceTier?: unknown; webSearches?: number } = {},
): Spending {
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
    billing: billingOf({ tier: serviceTier, webSearches }),
  };
}

/** Whether an item of a response is a search. Opening a page, or looking in one, has no fee. */
export function isWebSearch({ type, action, status }: Readonly<Record<string, unknown>>): boolean {
  const kind = isObject(action) ? action.type : "search";
  return type === "web_search_call" && kind === "search" && status !== "failed";
}
