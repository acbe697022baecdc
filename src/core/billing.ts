export type ServiceTier = "fast" | "priority" | "flex" | "batch";

/** What changes a call's price, besides its model and tokens. Keys are spelled as in ATOF. No value is content. */
export interface Billing {
  /** Absent for the standard tier. */
  service_tier?: ServiceTier;
  web_searches?: number;
}
