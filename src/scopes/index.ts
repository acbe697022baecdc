/** All of the engine that other folders may use. */
export type { Activity } from "./activity.ts";
export { type Circumstances, ScopeEngine } from "./engine.ts";
export type { OpenTool, SessionCounters } from "./queries.ts";
export type { Screen } from "./snapshot/screening.ts";
export type { Snapshot } from "./snapshot/snapshot.ts";
export { LIMITS, SILENCE, SWEEP_INTERVAL } from "./tree/limits.ts";
export type { Counts, OpenCommand } from "./tree/session.ts";
export { uuidOf } from "./writing/ids.ts";
export type { RunStatus } from "./writing/run-status.ts";
