/** A replay's classified hooks, in a form that is cheap to copy between threads. */

import { type PackedObservation, packObservation, unpackObservation } from "../core/packing.ts";
import type { Place } from "../logs/records.ts";
import type { HookEntry } from "../pipeline/intake.ts";

/** A session's hooks share one of these, and a shared object is copied once for the whole batch. */
type Origin = Pick<HookEntry, "session" | "transcriptPath"> & Pick<Place, "input">;

export type LoggedHook = [origin: Origin, line: number, observation: PackedObservation];

export class HookPacker {
  readonly #origins = new Map<string, Origin>();

  /** A log gives no tenant, attributes or parent, so none is kept. */
  pack({ session, transcriptPath, observation }: HookEntry, { input, line }: Place): LoggedHook {
    let origin = this.#origins.get(session.sessionId);
    if (
      origin?.input !== input ||
      origin.session.agent !== session.agent ||
      origin.transcriptPath !== transcriptPath
    ) {
      origin = { input, session, transcriptPath };
      this.#origins.set(session.sessionId, origin);
    }
    return [origin, line, packObservation(observation)];
  }

  endBatch(): void {
    this.#origins.clear();
  }
}

export function unpackHook([{ input, session, transcriptPath }, line, packed]: LoggedHook): HookEntry &
  Place {
  return { session, transcriptPath, observation: unpackObservation(packed), input, line };
}
