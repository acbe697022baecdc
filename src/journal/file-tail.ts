import { closeSync, ftruncateSync, openSync, readSync } from "node:fs";
import { LineSplitter } from "../core/lines.ts";

const CHUNK_BYTES = 2 ** 20;

/** Yields the lines from `offset` on, each with its own offset. A last line that a crash cut short is removed. */
export function* recoverLines(path: string, offset: number): Generator<[line: string, offset: number]> {
  const fd = openSync(path, "r+");
  try {
    const splitter = new LineSplitter(Number.POSITIVE_INFINITY);
    let read = offset;
    let lineStart = offset;
    for (;;) {
      const buffer = Buffer.allocUnsafe(CHUNK_BYTES);
      const chunk = buffer.subarray(0, readSync(fd, buffer, 0, CHUNK_BYTES, read));
      if (chunk.length === 0) break;
      let end = 0;
      for (const line of splitter.push(chunk)) {
        yield [line ?? "", lineStart];
        end = chunk.indexOf("\n", end) + 1;
        lineStart = read + end;
      }
      read += chunk.length;
    }
    if (lineStart < read) ftruncateSync(fd, lineStart);
  } finally {
    closeSync(fd);
  }
}

/** It changes nothing, so the file may be another process's. */
export function firstLine(path: string): string {
  const fd = openSync(path, "r");
  try {
    const splitter = new LineSplitter(Number.POSITIVE_INFINITY);
    for (;;) {
      const buffer = Buffer.allocUnsafe(CHUNK_BYTES / 16);
      const length = readSync(fd, buffer);
      const [line] = splitter.push(buffer.subarray(0, length));
      if (line !== undefined || length === 0) return line ?? "";
    }
  } finally {
    closeSync(fd);
  }
}
