/** Plays the records of a gateway's journal in a replay. */

import type { Batch } from "../cli/batch.ts";
import type { OutputFlags } from "../cli/flags/output.ts";
import type { Attributes } from "../core/events.ts";
import { InputError } from "../core/input-error.ts";
import { type JournalRecord, play } from "../journal/records.ts";
import type { LogRecord } from "../logs/records.ts";
import type { Normalizer } from "../normalizer.ts";
import type { Pipeline } from "../pipeline/pipeline.ts";
import { StateError } from "../state/directory.ts";
import { damaged } from "./journal-inputs.ts";

export function playRecord(
  { payload, input, line }: LogRecord,
  { engine: { pipeline }, summary }: Batch<{ readonly pipeline: Pipeline } & Normalizer>,
  { content, mask }: OutputFlags,
): void {
  const record = payload as unknown as JournalRecord;
  try {
    play(pipeline, content === false || mask ? maskedAgain(record, pipeline) : record);
  } catch (error) {
    if (error instanceof StateError) throw new InputError(`cannot read ${input}: ${error.message}`);
    summary.add(damaged({ input, line }));
  }
}

/** An entry was masked by the gateway's rules, and this replay's are stricter. */
function maskedAgain(record: JournalRecord, pipeline: Pipeline): JournalRecord {
  if (!("entry" in record && record.entry)) return record;
  const { session, observation, attributes } = record.entry;
  const masked = pipeline.mask(observation);
  const entry = {
    ...record.entry,
    session: pipeline.sessionRef(session.agent, session.sessionId, session.tenant),
    observation: { ...masked, fingerprint: observation.fingerprint ?? masked.fingerprint },
    attributes: attributes && (pipeline.masker.value(attributes) as Attributes),
  };
  return { ...record, entry };
}
