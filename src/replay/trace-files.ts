/** Tells files of ATOF by their first bytes, since they are read last and in an order of their own. */
import { closeSync, openSync, readSync, statSync } from "node:fs";
import { constants, gunzipSync } from "node:zlib";
import { isAtofLine, timestampOf } from "../atof/reading/decoder.ts";
import type { Micros } from "../core/events.ts";
import { isObject, parseJson } from "../core/json.ts";
import { parseTime } from "../core/time.ts";
import type { Input } from "../logs/input.ts";

const HEAD_BYTES = 16 * 1024;

function headOf(path: string): string {
  const file = openSync(path, "r");
  try {
    const buffer = Buffer.alloc(HEAD_BYTES);
    const head = buffer.subarray(0, readSync(file, buffer));
    const isGzip = head[0] === 0x1f && head[1] === 0x8b;
    return (isGzip ? gunzipSync(head, { finishFlush: constants.Z_SYNC_FLUSH }) : head).toString();
  } finally {
    closeSync(file);
  }
}

/** The time of a file's first line, if it is ATOF. ATOF that is missed here is still read, among the logs. */
export function startOfTrace({ path }: Input): Micros | undefined {
  try {
    if (path === undefined || !statSync(path).isFile()) return undefined;
    const head = headOf(path);
    const first = parseJson(head.split("\n", 1)[0] as string);
    if (isObject(first)) return isAtofLine(first) ? (parseTime(timestampOf(first)) ?? 0) : undefined;
    // The line is torn, indented or longer than the head.
    if (!/"atof_version"\s*:/.test(head)) return undefined;
    return parseTime(/"timestamp"\s*:\s*"?([^",}]+)/.exec(head)?.[1]) ?? 0;
  } catch {
    // Reading it reports what is wrong.
    return undefined;
  }
}

export const isTraceFile = (input: Input): boolean => startOfTrace(input) !== undefined;

/** The oldest first, so that the pieces of a rotated trace follow one another. */
export function traceFilesAmong(inputs: readonly Input[]): Input[] {
  return inputs
    .flatMap((input) => {
      const start = startOfTrace(input);
      return start === undefined ? [] : [{ input, start }];
    })
    .sort((a, b) => a.start - b.start)
    .map(({ input }) => input);
}
