import { fingerprintOf, Overlap } from "./overlap.ts";
import { type LogRecord, type ReadOptions, UNTIMED } from "./records.ts";

type Log = AsyncGenerator<LogRecord[]>;

/** A place in one log. */
interface Cursor {
  readonly log: Log;
  readonly order: number;
  batch: LogRecord[];
  index: number;
  record: LogRecord;
  fingerprint: string;
}

/** Merges by time, keeping each log's own order. Ties go to the earlier log, so untimed logs follow one another. */
export async function* mergeLogs(logs: readonly Log[], onCopy: ReadOptions["onCopy"]): Log {
  /** The cursor to take from is last. */
  const queue: Cursor[] = [];

  function enqueue(
    { log, order }: Pick<Cursor, "log" | "order">,
    batch: LogRecord[],
    index: number,
  ): boolean {
    const record = batch[index];
    if (!record) return false;
    const after = queue.findLastIndex(
      (other) =>
        other.record.time > record.time || (other.record.time === record.time && other.order > order),
    );
    queue.splice(after + 1, 0, { log, order, batch, index, record, fingerprint: fingerprintOf(record) });
    return true;
  }

  try {
    for (const [order, log] of logs.entries()) enqueue({ log, order }, (await log.next()).value ?? [], 0);
    const overlap = new Overlap(queue[0]?.record.time === UNTIMED);
    let merged: LogRecord[] = [];
    let last: Cursor | undefined;
    while (queue.length > 0) {
      const [cursor] = queue.splice(nextIndex(queue, last), 1) as [Cursor];
      const { record } = cursor;
      const time = record.timeInferred ? undefined : record.time;
      if (overlap.isCopy(cursor.order, cursor.fingerprint, time)) onCopy?.(record);
      else merged.push(record);
      last = cursor;
      if (enqueue(cursor, cursor.batch, cursor.index + 1)) continue;
      if (merged.length > 0) yield merged;
      merged = [];
      enqueue(cursor, (await cursor.log.next()).value ?? [], 0);
    }
  } finally {
    await Promise.all(logs.map((log) => log.return(undefined)));
  }
}

/** A copy of the last record goes first. That keeps copies in step, so their length does not matter. */
function nextIndex(queue: readonly Cursor[], last: Cursor | undefined): number {
  for (let index = queue.length - 1; last && index >= 0; index--) {
    const { record, order, fingerprint } = queue[index] as Cursor;
    if (record.time > last.record.time) break;
    if (order > last.order && record.time === last.record.time && fingerprint === last.fingerprint)
      return index;
  }
  return queue.length - 1;
}
