/** Prices stored calls when they are reported, so that a later price applies to them too. */
import type { Pricer } from "../pricing/prices.ts";
import type { ScopeRow } from "../store/rows.ts";

type PricedColumn =
  | "name"
  | "provider"
  | "start_at"
  | "input_tokens"
  | "output_tokens"
  | "cache_read_tokens"
  | "cache_write_tokens"
  | "cache_write_1h_tokens"
  | "service_tier"
  | "web_searches"
  | "inference_geo"
  | "cost_usd"
  | "cost_reported";

/** The columns of `scope` that decide a model call's cost. */
export type StoredCall = { readonly [Column in PricedColumn]?: ScopeRow[Column] | null };
export type CallPricer = (call: StoredCall, count?: number) => number | undefined;

/** The agent's own figure comes first, then today's prices, and then the price that the call was stored with. */
export function storedCallPricer(price: Pricer): CallPricer {
  return (call, count) => {
    const stored = call.cost_usd ?? undefined;
    if (call.cost_reported || !call.name || typeof call.input_tokens !== "number") return stored;
    const cost = price(
      {
        model: call.name,
        provider: call.provider ?? undefined,
        at: call.start_at ?? 0,
        usage: {
          input_tokens: call.input_tokens,
          output_tokens: call.output_tokens ?? 0,
          cache_read_tokens: call.cache_read_tokens ?? 0,
          cache_write_tokens: call.cache_write_tokens ?? 0,
        },
        longCacheWriteTokens: call.cache_write_1h_tokens ?? 0,
        billing: {
          service_tier: call.service_tier ?? undefined,
          web_searches: call.web_searches ?? undefined,
          inference_geo: call.inference_geo ?? undefined,
        },
      },
      count,
    );
    return cost ?? stored;
  };
}
