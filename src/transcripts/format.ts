import type { Micros } from "../core/events.ts";
import type { Observation, Signal } from "../core/signals.ts";

export type Place = Pick<Observation, "since" | "runKey" | "attempt" | "subagentId" | "subagentType">;

export function recorded(at: Micros, place: Place, ...signals: Signal[]): Observation {
  const { since, runKey, attempt, subagentId, subagentType } = place;
  return { source: "transcript", at, since, runKey, attempt, subagentId, subagentType, signals };
}

export const CUT_OFF = "no_result_recorded";

export function asText(value: unknown): string | undefined {
  return typeof value === "string" ? value : undefined;
}

/** The first request of a turn is shown with the prompt that caused it. */
export function promptMessages(
  prompt: string | undefined,
): { messages: { role: string; content: string }[] } | undefined {
  return prompt ? { messages: [{ role: "user", content: prompt }] } : undefined;
}
