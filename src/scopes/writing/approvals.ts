/** How long a call waited for a person, as opposed to running. */
import type { Micros } from "../../core/events.ts";
import type { End, Tool } from "../tree/scope.ts";
import type { Step } from "../tree/session.ts";

export function noteAsking({ at, observation }: Step, { facts }: Tool): void {
  if (!observation.timeInferred) facts.askedAt ??= at;
}

/** No agent reports the approval itself, but some say how long the call then ran. */
export function noteRunningTime({ at, observation }: Step, { facts }: Tool, durationMs?: number): void {
  if (durationMs === undefined || facts.askedAt === undefined || observation.timeInferred) return;
  facts.ranFrom ??= at - durationMs * 1000;
}

/** Unknown for a call that was cut short, which may have been waiting or running. */
export function approvalWaitMs({ facts }: Tool, end: End, endAt: Micros): number | undefined {
  const { askedAt, ranFrom } = facts;
  const answeredAt = end.outcome === "blocked" ? end.at : ranFrom;
  if (askedAt === undefined || answeredAt === undefined) return undefined;
  return Math.max(0, Math.round(Math.min(answeredAt, endAt) - askedAt)) / 1000;
}
