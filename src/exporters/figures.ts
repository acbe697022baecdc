/** Figures as people read them, in the tree and on the page. */
import type { Micros } from "../core/events.ts";

export function dollars(cost: number): string {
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

/** `toLocaleString` would load locale data, which takes longer than a small replay. */
export function grouped(count: number): string {
  return String(count).replace(/\B(?=(\d{3})+$)/g, ",");
}
