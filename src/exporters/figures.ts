/** Figures as people read them, in the tree and on the page. */
import type { EndMetadata, Micros } from "../core/events.ts";

function dollars(cost: number): string {
  return cost > 0 && cost < 0.0001 ? "<$0.0001" : `$${cost.toFixed(cost < 1 ? 4 : 2)}`;
}

export function duration(micros: Micros): string {
  const millis = Math.round(micros / 1000);
  if (millis < 1) return "<1ms";
  if (millis < 1000) return `${millis}ms`;
  if (millis < 59_950) return `${(millis / 1000).toFixed(1)}s`;
  const seconds = Math.round(millis / 1000);
  const minutes = Math.floor(seconds / 60);
  return minutes < 60 ? `${minutes}m ${seconds % 60}s` : `${Math.floor(minutes / 60)}h ${minutes % 60}m`;
}

/** The time in which a scope ran, and how long it waited for a person before that. */
export function timesOf(
  whole: Micros,
  { approval_wait_ms = 0 }: Pick<EndMetadata, "approval_wait_ms">,
): { ran: string; waited?: string } {
  const wait = Math.min(whole, approval_wait_ms * 1000);
  return {
    ran: duration(whole - wait),
    waited: wait > 0 ? `after ${duration(wait)} waiting for approval` : undefined,
  };
}

type Gaps = Pick<EndMetadata, "partial_usage" | "calls_without_usage" | "calls_without_cost">;

/** What stands before a figure that is only a lower bound. */
export function atLeast(gaps: Gaps, lacking: "calls_without_usage" | "calls_without_cost"): string {
  return gaps.partial_usage || gaps[lacking] ? "≥" : "";
}

/** A call's own cost, or the total of a scope above calls. */
export function costOf(
  metadata: Gaps & Pick<EndMetadata, "cost_usd" | "total_cost_usd">,
  write: (cost: number) => string = dollars,
): string | undefined {
  const cost = metadata.cost_usd ?? metadata.total_cost_usd;
  return cost === undefined ? undefined : atLeast(metadata, "calls_without_cost") + write(cost);
}

/** What changed a call's price. */
export function termsOf({
  service_tier,
  web_searches,
}: Pick<EndMetadata, "service_tier" | "web_searches">): string[] {
  const searches = web_searches && `${web_searches} web ${web_searches === 1 ? "search" : "searches"}`;
  return [service_tier && `${service_tier} tier`, searches].filter((term) => typeof term === "string");
}

/** `toLocaleString` would load locale data, which takes longer than a small replay. */
export function grouped(count: number): string {
  return String(count).replace(/\B(?=(\d{3})+$)/g, ",");
}

/** `counted(1200, "hook")` is "1,200 hooks". */
export function counted(count: number, noun: string): string {
  return `${grouped(count)} ${noun}${count === 1 ? "" : "s"}`;
}
