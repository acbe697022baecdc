/** Looks up the price library's rates. It also sums a call, but that took a seventh of an import. */
import { createRequire } from "node:module";
import type * as PriceLibrary from "@pydantic/genai-prices";
import type { Micros } from "../core/events.ts";
import type { PricedCall } from "../scopes/state.ts";

/** US dollars for a million tokens, and for one request. A kind of token with no rate counts as the wider kind. */
export interface Rates {
  readonly input: number;
  readonly output: number;
  readonly cacheRead?: number;
  readonly cacheWrite?: number;
  readonly longCacheWrite?: number;
  readonly request?: number;
}

/** Prices change on a date or at a time of day, but never within a quarter of an hour. */
const PERIOD: Micros = 15 * 60e6;
const MAX_REMEMBERED = 1000;

/** `null` for a model that the library does not know. */
export type ListedPrice = PriceLibrary.ModelPrice | null;

/** Holds prices that are the same at all times. */
export interface PriceCache {
  get(key: string): ListedPrice | undefined;
  set(key: string, price: ListedPrice): void;
}

let library: typeof PriceLibrary | undefined;
let cache: PriceCache | undefined;
const remembered = new Map<string, ListedPrice>();

/** For a program that is often over sooner than the library could be loaded. */
export function usePriceCache(given: PriceCache): void {
  cache = given;
}

function calculate(
  library: typeof PriceLibrary,
  { model, provider, at }: PricedCall,
): PriceLibrary.PriceCalculationResult {
  const timestamp = new Date(at / 1000);
  const byProvider = provider ? library.calcPrice({}, model, { providerId: provider, timestamp }) : null;
  return byProvider ?? library.calcPrice({}, model, { timestamp });
}

function lookUp(call: PricedCall): ListedPrice {
  const key = JSON.stringify([call.provider, call.model]);
  const cached = cache?.get(key);
  if (cached !== undefined) return cached;
  // Loading takes 30 ms, which a trace with no model calls should not pay.
  library ??= createRequire(import.meta.url)("@pydantic/genai-prices") as typeof PriceLibrary;
  try {
    const found = calculate(library, call);
    const price = found?.model_price ?? null;
    // A list holds prices for different dates or times of day.
    if (!Array.isArray(found?.model.prices)) cache?.set(key, price);
    return price;
  } catch {
    return null;
  }
}

/** `undefined` for a model that the library does not know. */
export function libraryRates(call: PricedCall): Rates | undefined {
  const key = JSON.stringify([Math.floor(call.at / PERIOD), call.provider, call.model]);
  let prices = remembered.get(key);
  if (prices === undefined) {
    if (remembered.size >= MAX_REMEMBERED) remembered.clear();
    prices = lookUp(call);
    remembered.set(key, prices);
  }
  if (!prices) return undefined;
  // A long request pays its tier's rate for all its tokens.
  const rateOf = (price: PriceLibrary.ModelPrice[string]): number | undefined =>
    typeof price === "object"
      ? (price.tiers.findLast(({ start }) => call.usage.input_tokens > start)?.price ?? price.base)
      : price;
  return {
    input: rateOf(prices.input_mtok) ?? 0,
    output: rateOf(prices.output_mtok) ?? 0,
    cacheRead: rateOf(prices.cache_read_mtok),
    cacheWrite: rateOf(prices.cache_write_mtok),
    longCacheWrite: rateOf(prices.cache_write_1h_mtok),
    request: (rateOf(prices.requests_kcount) ?? 0) / 1000,
  };
}
