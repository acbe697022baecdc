import { messageOf } from "../core/diagnostics.ts";
import type { Micros } from "../core/events.ts";
import { isObject } from "../core/json.ts";
import { MAX_RECORD_BYTES } from "../core/lines.ts";
import { parseTime } from "../core/time.ts";
import type { Unwrapped } from "./envelope.ts";
import { type Input, readBytes } from "./input.ts";
import { type Flaw, JsonScanner, type Place } from "./json-scanner.ts";
import { uselessKindOf } from "./other-inputs.ts";
import { MAX_HELD_BYTES } from "./printed/held-runs.ts";
import { type LogRecord, type ReadOptions, UNFINISHED, UNTIMED } from "./records.ts";
import { Shapes } from "./shapes.ts";

const FLAWS: Record<Flaw, string> = {
  not_json: "this is not a JSON object",
  broken_json: "the record is cut short or is not valid JSON",
  not_a_hook: "the record holds no hook payload",
  record_too_large: `the record is larger than ${MAX_RECORD_BYTES / 2 ** 20} MiB`,
};

/** A smaller number is a duration or a counter, since no agent wrote hooks before 2001. */
const EARLIEST_COUNT: Micros = 1e15;
const TIME_IN_LABEL =
  /\d{4}-\d\d-\d\d[T _][\d:.,]{7,}\d(?: ?(?:Z|UTC|GMT|[+-]\d\d:?\d\d))?|\d{10,19}(?:\.\d+)?/;
/** How much of a log's untimed beginning waits for a first real time to be dated from. */
const MAX_WAITING_BYTES = 2 ** 20;
const HEAD_BYTES = 512;
const TOO_LONG = `more than ${MAX_HELD_BYTES / 2 ** 20} MiB of a run came before its totals, so it was traced in pieces; its tokens add up, but some may be given as a sum`;
const NOT_ENDED = "its last run has not ended, and is left for the next time; --close ends it";

export const isUtcOffset = (text: string): boolean =>
  /^[+\-ZU]/i.test(text) && parseTime(`2000-01-01T00:00:00${text}`) !== undefined;

/** Yields one input's records in its own order, in batches that are never empty. Some may be `UNTIMED`. */
export async function* readLog(input: Input, options: ReadOptions): AsyncGenerator<LogRecord[]> {
  const { name } = input;
  let batch: LogRecord[] = [];
  let lastTime = UNTIMED;
  let untimedBytes = 0;
  let damage: string | undefined;
  let current: Place = { line: 1, bytes: 0, label: "" };
  let head: Buffer | undefined;
  let hasObjects = false;

  function report(code: string, message: string, line: number, skipped: boolean): void {
    options.onProblem({ code, message, input: name, line, skipped });
  }

  function date(record: LogRecord, written: unknown): void {
    let time = parseTime(written);
    if (time !== undefined && time < EARLIEST_COUNT && Number.isFinite(Number(written))) time = undefined;
    record.timeInferred = time === undefined;
    if (time === undefined && written !== undefined) time = timeWithoutZone(record, written);
    if (time !== undefined && lastTime === UNTIMED) {
      for (const [index, earlier] of batch.entries()) earlier.time = time - (batch.length - index);
    }
    // One microsecond keeps the order and overtakes no real time.
    lastTime = time ?? lastTime + 1;
    record.time = lastTime;
    if (lastTime === UNTIMED) untimedBytes += record.bytes;
  }

  function timeWithoutZone(record: LogRecord, written: unknown): Micros | undefined {
    const time = typeof written === "string" ? parseTime(written + (options.utcOffset ?? "Z")) : undefined;
    if (time === undefined) {
      const message = "the time is neither RFC 3339 nor a count since 1970, so one was made up";
      report("time_unreadable", message, record.line, false);
    } else if (options.utcOffset === undefined) {
      const message = `the time ${written} names no zone, so it was read as UTC; set the zone with --utc-offset`;
      report("time_without_zone", message, record.line, false);
    } else {
      record.timeInferred = false;
    }
    return time;
  }

  const labelTime = (): string | undefined => TIME_IN_LABEL.exec(current.label)?.[0];
  const shapes = new Shapes({
    ...options,
    push,
    labelTime,
    onRelease: () => report("run_too_large", TOO_LONG, current.line, false),
    takesSessionFile: () => options.takesSessionFile?.(input) ?? false,
  });

  function add(value: unknown, place: Place): boolean {
    if (!isObject(value)) return false;
    current = place;
    hasObjects = true;
    try {
      return shapes.read(value, place.bytes);
    } catch (error) {
      const [reason] = messageOf(error).split("\n");
      report("bad_record", `the record could not be read: ${reason}`, place.line, true);
      return true;
    }
  }

  function push(kind: string, { payload, agent, headers, time }: Unwrapped): void {
    const { line, bytes } = current;
    const record = { kind, payload, agent, headers, time: 0, timeInferred: false, input: name, line, bytes };
    date(record, time ?? labelTime());
    batch.push(record);
  }

  /** For a log saved as one object, such as `{"events": [...]}`. */
  function addListed(value: unknown, place: Place): boolean {
    for (const list of Object.values(value as object)) {
      if (!Array.isArray(list)) continue;
      const share = { ...place, bytes: place.bytes / list.length };
      const others = list.filter((item) => !add(item, share));
      if (others.length === list.length) continue;
      for (const _ of others) report("not_a_hook", FLAWS.not_a_hook, place.line, true);
      return true;
    }
    return false;
  }

  const scanner = new JsonScanner({
    object: (value, place) => add(value, place) || addListed(value, place),
    flaw: (flaw, line) => shapes.isSettled || report(flaw, FLAWS[flaw], line, true),
  });
  for await (const chunk of readBytes(input, (reason) => (damage = reason))) {
    head ??= Buffer.from(chunk.subarray(0, HEAD_BYTES));
    scanner.push(chunk);
    if (shapes.isSettled) break;
    if (batch.length === 0 || (lastTime === UNTIMED && untimedBytes < MAX_WAITING_BYTES)) continue;
    yield batch;
    batch = [];
  }
  scanner.end();
  current = { line: scanner.line, bytes: 0, label: "" };
  shapes.end(options.awaitsMore);
  if (shapes.runs.isMidRun) report(UNFINISHED, NOT_ENDED, scanner.line, false);
  if (shapes.kind?.is === "unusable") options.onUnusable?.(name, shapes.kind.description);
  if (!shapes.kind) options.onUnusable?.(name, uselessKindOf(head ?? Buffer.alloc(0), hasObjects));
  if (damage) report("damaged_gzip", damage, scanner.line, true);
  if (batch.length > 0) yield batch;
}
