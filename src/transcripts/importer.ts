/** The second half of an import: portions of past sessions in, scopes out. */
import { unpackObservation } from "../core/packing.ts";
import type { Pipeline } from "../pipeline/pipeline.ts";
import type { Portion } from "./past-reader.ts";

export function applyPortion(pipeline: Pipeline, portion: Portion): void {
  const { session, observations, diagnostics, counts, isOver } = portion;
  // A pause in a past session proves nothing that its rows do not, so no silence is measured.
  for (const packed of observations)
    pipeline.apply({ session, observation: unpackObservation(packed), heardAt: 0 });
  for (const diagnostic of diagnostics) pipeline.report(diagnostic);
  pipeline.readAhead = counts;
  if (isOver) pipeline.engine.close(session, "end_of_transcript");
}
