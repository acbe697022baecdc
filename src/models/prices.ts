import { createRequire } from "node:module";
import type * as PriceLibrary from "@pydantic/genai-prices";
import { z } from "zod";
import type { PricedCall } from "../scopes/state.ts";

const rate = z.number().nonnegative();

/** US dollars for a million tokens, by exact model name. Cache rates default to the input rate. */
export const priceOverrides = z.record(
  z.string(),
  z.strictObject({ input: rate, output: rate, cacheRead: rate.optional(), cacheWrite: rate.optional() }),
);
export type PriceOverrides = z.output<typeof priceOverrides>;

let library: typeof PriceLibrary | undefined;

function libraryPrice({ model, provider, usage, longCacheWriteTokens, at }: PricedCall): number | undefined {
  // Loading takes 30 ms, which a trace with no model calls should not pay.
  library ??= createRequire(import.meta.url)("@pydantic/genai-prices") as typeof PriceLibrary;
  const tokens = {
    input_tokens: usage.input_tokens,
    output_tokens: usage.output_tokens,
    cache_read_tokens: usage.cache_read_tokens ?? 0,
    cache_write_tokens: usage.cache_write_tokens ?? 0,
    ...(longCacheWriteTokens ? { cache_write_1h_tokens: longCacheWriteTokens } : undefined),
  };
  const timestamp = new Date(at / 1000);
  try {
    const byProvider = provider
      ? library.calcPrice(tokens, model, { providerId: provider, timestamp })
      : null;
    return (byProvider ?? library.calcPrice(tokens, model, { timestamp }))?.total_price;
  } catch {
    // It throws on counts that do not add up, and such a call has no honest price.
    return undefined;
  }
}

/** The cost of a call in US dollars, or `undefined` for a model that nobody has priced. */
export function createPricer(overrides: PriceOverrides = {}): (call: PricedCall) => number | undefined {
  const rates = new Map(Object.entries(overrides));
  return (call) => {
    const own = rates.get(call.model);
    if (!own) return libraryPrice(call);
    const {
      input_tokens,
      output_tokens,
      cache_read_tokens: read = 0,
      cache_write_tokens: written = 0,
    } = call.usage;
    const cached = read * (own.cacheRead ?? own.input) + written * (own.cacheWrite ?? own.input);
    return (
      (Math.max(0, input_tokens - read - written) * own.input + cached + output_tokens * own.output) / 1e6
    );
  };
}
