/** Pieces of SQL over the table `scope`. */
import type { Micros } from "../core/events.ts";
import { DAY_MS } from "./zone.ts";

/** A call's name stands in for a model that was not recorded. */
export const MODEL = "nullif(name, 'unknown_model')";

/** Tokens count when the answer came. Anything else counts when it began, as its end may be supposed much later. */
export const COUNTED_AT = "iif(input_tokens ISNULL, start_at, coalesce(end_at, start_at))";

/** The scopes of those sessions. A run and its tools count under `run_model`, the model of the run's first own call. */
export function scopesOf(sessions: string, withRunModel = true): string {
  const scopes = `session CROSS JOIN scope ON scope.session = session.key AND ${sessions}`;
  if (!withRunModel) return scopes;
  return `${scopes} LEFT JOIN (
    SELECT session.key AS run_session, run AS run_id, ${MODEL} AS run_model, min(start_at) FROM ${scopes}
    WHERE role = 'llm' AND coalesce(purpose, subagent_id) ISNULL GROUP BY 1, 2
  ) ON run_session = scope.session AND run_id = iif(role = 'run', id, run)`;
}

/** The greatest of the steps that the value has reached, or 0. */
export function stepBelow(value: string, steps: readonly number[]): string {
  const descending = [...new Set([0, ...steps])].sort((a, b) => b - a);
  return `CASE ${descending.map((step) => `WHEN ${value} >= ${step} THEN ${step}`).join(" ")} ELSE 0 END`;
}

/** Rounds a time down to midnight in UTC, or to a later one of those times of day. */
export function startOfSlot(at: string, timesOfDay: readonly Micros[]): string {
  const timeOfDay = `${at} % ${DAY_MS * 1000}`;
  return `(${at} - ${timeOfDay} + ${stepBelow(timeOfDay, timesOfDay)})`;
}
