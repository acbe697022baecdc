import { hash } from "node:crypto";
import type { LogRecord } from "./records.ts";

/** A record makes up to six entries, so this remembers at least the last 50,000 records. */
const GENERATION_SIZE = 300_000;

/** Equal for equal payloads and an equal `salt`, whatever their envelope and layout. */
export function fingerprintOf(record: LogRecord, salt = ""): string {
  return hash("sha1", salt + textOf(record), "base64");
}

function textOf({ payload, input, line, bytes }: LogRecord): string {
  try {
    return JSON.stringify(payload);
  } catch {
    // Too deep to serialise, so it equals only the same place in the same file.
    return `${input}:${line}:${bytes}`;
  }
}

/** Tells which records another input has already given. Equal records within one input are all kept. */
export class Overlap {
  readonly #anyUntimed: boolean;
  readonly #previous = new Map<number, string>();
  readonly #firsts = new Set<string>();
  #counts = new Map<string, number>();
  #olderCounts = new Map<string, number>();

  constructor(anyUntimed: boolean) {
    this.#anyUntimed = anyUntimed;
  }

  /** `time` is the time that the log gave, if any. */
  isCopy(input: number, fingerprint: string, time: number | undefined): boolean {
    const inSequence = (this.#anyUntimed || time === undefined) && this.#inSequence(input, fingerprint);
    return time === undefined ? inSequence : this.#count(input, `${time} ${fingerprint}`);
  }

  /**
   * Without times, an equal payload may be a real second event. It is a copy when it also follows an equal
   * payload, or when one of the two opens its input, which is where an overlap begins.
   */
  #inSequence(input: number, fingerprint: string): boolean {
    const previous = this.#previous.get(input);
    this.#previous.set(input, fingerprint);
    if (previous === undefined) this.#firsts.add(fingerprint);
    const alone = this.#count(input, fingerprint);
    const paired = this.#count(input, `${previous} ${fingerprint}`);
    return paired || (alone && this.#firsts.has(fingerprint));
  }

  /** Counts `key` for this input, and tells whether some other input has had it as often. */
  #count(input: number, key: string): boolean {
    if (this.#counts.size >= GENERATION_SIZE) {
      this.#olderCounts = this.#counts;
      this.#counts = new Map();
    }
    const ownKey = `${input}:${key}`;
    const own = this.#get(ownKey) + 1;
    const most = this.#get(key);
    this.#counts.set(ownKey, own).set(key, Math.max(own, most));
    return own <= most;
  }

  #get(key: string): number {
    return this.#counts.get(key) ?? this.#olderCounts.get(key) ?? 0;
  }
}
