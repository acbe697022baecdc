/** Between what the engine knows of a start or end, and the `inferred` label that people read. */
import type { Scope } from "./scope.ts";
import type { Step } from "./session.ts";

const NOT_REPORTED = "start_not_reported";
export const NO_TIME = "time_not_recorded";
export const BY_ORDER = "parent_by_order";

export type Beginning = Pick<Scope, "origin" | "reason">;

export const REPORTED_START: Beginning = { origin: "reported", reason: undefined };
export const IMPLIED: Beginning = { origin: "implied", reason: NOT_REPORTED };
export const CONTINUED: Beginning = { origin: "continuation", reason: "continuation" };

/** From the reason that a signal or a snapshot gives. */
export function beginningOf(reason: string | undefined): Beginning {
  const known = [REPORTED_START, IMPLIED, CONTINUED].find((beginning) => beginning.reason === reason);
  return known ?? { origin: "supposed", reason };
}

/** Takes this observation's word for how the scope began. */
export function restate({ observation }: Step, scope: Scope, beginning: Beginning): void {
  Object.assign(scope, beginning, { timeSupposed: observation.timeInferred === true, parentSupposed: false });
}

export function labelOf(
  reason: string | undefined,
  timeSupposed = false,
  parentSupposed = false,
): string | undefined {
  if (!timeSupposed && !parentSupposed) return reason;
  return [reason, timeSupposed && NO_TIME, parentSupposed && BY_ORDER].filter(Boolean).join(",");
}

export function startLabelOf({ reason, timeSupposed, parentSupposed }: Scope): string | undefined {
  return labelOf(reason, timeSupposed, parentSupposed);
}

/** The agent reported the start, with its time and its parent. */
export function isExact({ origin, timeSupposed, parentSupposed }: Scope): boolean {
  return origin === "reported" && !timeSupposed && !parentSupposed;
}
