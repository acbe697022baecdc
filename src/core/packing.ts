/** Observations as arrays. Between threads each key of an object is copied too, which costs more than its value. */
import type { Observation } from "./signals.ts";

type ValuesOf<Keys extends (keyof Observation)[]> = { [Place in keyof Keys]: Observation[Keys[Place]] };

type When = ["source", "at", "since", "timeInferred"];
type Where = ["attempt", "runKey", "subagentId", "subagentType"];
type What = ["hook", "signals", "fingerprint", "cwd"];
export type PackedObservation = ValuesOf<[...When, ...Where, ...What]>;

export function packObservation(given: Observation): PackedObservation {
  const { source, at, since, timeInferred, attempt, runKey, subagentId, subagentType } = given;
  const { hook, signals, fingerprint, cwd } = given;
  return [
    source,
    at,
    since,
    timeInferred,
    attempt,
    runKey,
    subagentId,
    subagentType,
    hook,
    signals,
    fingerprint,
    cwd,
  ];
}

/** Its type makes a new field of `Observation` an error here, until it is packed too. */
export function unpackObservation(
  packed: PackedObservation,
): Observation & Record<keyof Observation, unknown> {
  return {
    source: packed[0],
    at: packed[1],
    since: packed[2],
    timeInferred: packed[3],
    attempt: packed[4],
    runKey: packed[5],
    subagentId: packed[6],
    subagentType: packed[7],
    hook: packed[8],
    signals: packed[9],
    fingerprint: packed[10],
    cwd: packed[11],
  };
}
