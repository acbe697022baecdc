/** The provider's own word, such as `fast`, `priority`, `flex` or `batch`. */
export type ServiceTier = string;

/** What changes a call's price, besides its model and tokens. Keys are spelled as in ATOF. No value is content. */
export interface Billing {
  /** Absent for the standard tier. */
  service_tier?: ServiceTier;
  web_searches?: number;
  /** Set when Anthropic was asked to keep the call in the United States, which costs more. */
  inference_geo?: "us";
}

const STANDARD_TIERS = new Set(["standard", "default", "auto"]);

interface BillingFacts {
  readonly tier?: unknown;
  readonly webSearches?: number;
  readonly geo?: unknown;
}

/** Keeps only what departs from the standard price, and is `undefined` if nothing does. */
export function billingOf({ tier, webSearches, geo }: BillingFacts): Billing | undefined {
  const billing: Billing = {};
  if (typeof tier === "string" && /^[a-z_-]{1,32}$/.test(tier) && !STANDARD_TIERS.has(tier))
    billing.service_tier = tier;
  if (webSearches) billing.web_searches = webSearches;
  if (geo === "us") billing.inference_geo = geo;
  return Object.keys(billing).length > 0 ? billing : undefined;
}
