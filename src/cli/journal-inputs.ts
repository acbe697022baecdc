/** What `replay` needs in order to read a gateway's journal. */
import { existsSync, statSync } from "node:fs";
import { basename, dirname, resolve } from "node:path";
import type { Attributes } from "../core/events.ts";
import { type JournalRecord, play } from "../gateway/journal/records.ts";
import { journalFolder, listSegments, SEGMENT_NAME } from "../gateway/journal/segments.ts";
import { type Input, InputError } from "../logs/input.ts";
import type { LogRecord } from "../logs/records.ts";
import type { Normalizer } from "../normalizer.ts";
import type { Pipeline } from "../pipeline/pipeline.ts";
import { StateError } from "../state/directory.ts";
import type { Batch } from "./batch.ts";
import type { OutputFlags } from "./output-flags.ts";

/** A state directory, or its journal's folder, stands for the segments in it. */
export function expandJournal(path: string): string[] {
  if (!existsSync(path) || !statSync(path).isDirectory()) return [path];
  const segments = listSegments(existsSync(journalFolder(path)) ? journalFolder(path) : path);
  return segments.length > 0 ? segments.map((segment) => segment.path) : [path];
}

/** The groups of inputs to merge by time. A journal's order is not that of its times, so each segment is alone. */
export function inReadingOrder(inputs: readonly Input[]): Input[][] {
  const isSegment = ({ name }: Input): boolean => SEGMENT_NAME.test(basename(name, ".gz"));
  const keyOf = ({ name }: Input): string => `${resolve(dirname(name))}\0${basename(name, ".gz")}`;
  const segments = new Map(inputs.filter(isSegment).map((input) => [keyOf(input), input]));
  const ordered = [...segments].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, input]) => [input]);
  return [...ordered, inputs.filter((input) => !isSegment(input))].filter((group) => group.length > 0);
}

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
    summary.add({
      code: "journal_damaged",
      message: "the record is damaged",
      input,
      line,
      skipped: true,
    });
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
