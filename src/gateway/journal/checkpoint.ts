import { join } from "node:path";
import type { Json, Micros } from "../../core/events.ts";
import type { Snapshot } from "../../scopes/snapshot.ts";
import { removeDrafts } from "../../state/private-file.ts";
import { readStored } from "../../state/stored-json.ts";
import type { JournalSettings } from "./records.ts";

export const CHECKPOINT_FORMAT = 1;
const NAME = "checkpoint.json";

/** All that the journal's records before `position` led to. Their events are safe in the outputs. */
export interface Checkpoint {
  readonly format: number;
  readonly position: number;
  readonly settings: JournalSettings;
  readonly lastHeard: readonly [agent: string, at: Micros][];
  readonly notes: readonly [key: string, value: Json][];
  readonly snapshot: Snapshot;
}

export const checkpointPath = (state: string): string => join(state, NAME);

export function readCheckpoint(state: string): Checkpoint | undefined {
  removeDrafts(state, NAME);
  return readStored<Checkpoint>(checkpointPath(state), CHECKPOINT_FORMAT);
}
