import type { Micros } from "../core/events.ts";
import type { Input } from "./input.ts";
import { readLog } from "./log-reader.ts";
import { mergeLogs } from "./merge.ts";
import { type LogRecord, type ReadOptions, UNTIMED } from "./records.ts";

/** Made-up times start here, which is repeatable and plainly not real. */
const MADE_UP_START: Micros = Date.UTC(2000, 0, 1) * 1000;
const MADE_UP_STEP: Micros = 1000;

/**
 * Yields the records of hook logs in batches, merged by time, each with a time. A bad record is reported and
 * skipped. Throws `InputError` for an input that cannot be read, before the first batch if it cannot be opened.
 */
export async function* readHookLogs(
  inputs: readonly Input[],
  options: ReadOptions,
): AsyncGenerator<LogRecord[]> {
  const { filterOfInput } = options;
  const logs = inputs
    .map((input) => readLog(input, options))
    .map((log) => (filterOfInput ? filtered(log, filterOfInput()) : log));
  let lastTime = options.after ?? MADE_UP_START - MADE_UP_STEP;
  for await (const batch of logs.length === 1 && logs[0] ? logs[0] : mergeLogs(logs, options.onCopy)) {
    for (const record of batch) {
      if (record.time === UNTIMED) record.time = lastTime + MADE_UP_STEP;
      lastTime = record.time;
    }
    yield batch;
  }
}

async function* filtered(
  log: AsyncIterable<LogRecord[]>,
  keeps: (record: LogRecord) => boolean,
): AsyncGenerator<LogRecord[]> {
  for await (const batch of log) {
    const kept = batch.filter(keeps);
    if (kept.length > 0) yield kept;
  }
}
