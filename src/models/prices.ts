import { z } from "zod";
import type { PricedCall } from "../scopes/state.ts";
import { libraryRates, type Rates } from "./library-rates.ts";

const rate = z.number().nonnegative();

/** US dollars for a million tokens, by exact model name. Cache rates default to the input rate. */
export const priceOverrides = z.record(
  z.string(),
  z.strictObject({ input: rate, output: rate, cacheRead: rate.optional(), cacheWrite: rate.optional() }),
);
export type PriceOverrides = z.output<typeof priceOverrides>;

interface Tokens {
  readonly uncached: number;
  readonly read: number;
  readonly shortWrite: number;
  readonly longWrite: number;
}

/** Splits the input among the kinds that have a rate. */
function inputOf({ usage, longCacheWriteTokens = 0 }: PricedCall, rates: Rates): Tokens {
  const read = rates.cacheRead === undefined ? 0 : (usage.cache_read_tokens ?? 0);
  const written = rates.cacheWrite === undefined ? 0 : (usage.cache_write_tokens ?? 0);
  const longWrite = rates.longCacheWrite === undefined ? 0 : longCacheWriteTokens;
  return { uncached: usage.input_tokens - read - written, read, shortWrite: written - longWrite, longWrite };
}

function costOf({ uncached, read, shortWrite, longWrite }: Tokens, output: number, rates: Rates): number {
  const { cacheRead = 0, cacheWrite = 0, longCacheWrite = 0, request = 0 } = rates;
  const cached = read * cacheRead + shortWrite * cacheWrite + longWrite * longCacheWrite;
  return (Math.max(0, uncached) * rates.input + cached + output * rates.output) / 1e6 + request;
}

/** The cost of a call in US dollars, or `undefined` for a model that nobody has priced. */
export function createPricer(overrides: PriceOverrides = {}): (call: PricedCall) => number | undefined {
  const ownRates = new Map<string, Rates>();
  for (const [model, { input, output, cacheRead = input, cacheWrite = input }] of Object.entries(overrides)) {
    ownRates.set(model, { input, output, cacheRead, cacheWrite });
  }
  return (call) => {
    const own = ownRates.get(call.model);
    const rates = own ?? libraryRates(call);
    if (!rates) return undefined;
    const input = inputOf(call, rates);
    // Counts that do not add up have no honest price, unless the user has set one.
    if (!own && (input.uncached < 0 || input.shortWrite < 0)) return undefined;
    return costOf(input, call.usage.output_tokens, rates);
  };
}
