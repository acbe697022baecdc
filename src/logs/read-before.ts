import { fingerprintOf } from "./overlap.ts";
import type { LogRecord } from "./records.ts";

/** For each log, by the hash of its first record: the hash of every record that has been read, in order. */
export type ReadLogs = Record<string, string>;

const HASH_LENGTH = 4;
const MAX_LOGS = 10_000;

const hashOf = (record: LogRecord): string => fingerprintOf(record, String(record.time));

/**
 * Knows logs by their records rather than their names, so that one which has grown, been renamed or compressed,
 * or been joined to the next, gives only what is new.
 */
export class ReadBefore {
  skipped = 0;
  readonly #earlier: Map<string, string>;
  readonly #now = new Map<string, string[]>();

  constructor(logs: ReadLogs = {}) {
    this.#earlier = new Map(Object.entries(logs));
  }

  /** A filter for the records of one input, in order. */
  newRecordsOfInput(): (record: LogRecord) => boolean {
    const hashes: string[] = [];
    let known = "";
    let place = 0;
    return (record) => {
      const full = hashOf(record);
      const short = full.slice(0, HASH_LENGTH);
      if (hashes.push(short) === 1 && !this.#now.has(full)) this.#now.set(full, hashes);
      // Equal records are common in a log with no times, so another log can begin only where one has run out.
      if (place === known.length) [known, place] = [this.#earlier.get(full) ?? "", 0];
      const wasRead = known.startsWith(short, place);
      place = wasRead ? place + HASH_LENGTH : -1;
      if (wasRead) this.skipped++;
      else known = "";
      return !wasRead;
    };
  }

  snapshot(): ReadLogs {
    const logs = new Map(this.#earlier);
    for (const [first, hashes] of this.#now) {
      const [before, now] = [logs.get(first), hashes.join("")];
      logs.delete(first);
      // A shorter copy of a log says nothing about the rest of it.
      logs.set(first, before?.startsWith(now) ? before : now);
    }
    return Object.fromEntries([...logs].slice(-MAX_LOGS));
  }
}
