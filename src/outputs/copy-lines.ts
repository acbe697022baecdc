/** Adds one file's lines to another, which other programs may be appending to, and takes up a copy that was cut short. */
import { createReadStream } from "node:fs";
import { type FileHandle, open } from "node:fs/promises";
import { isObject, parseJson } from "../core/json.ts";
import { fileDestination } from "../exporters/destinations.ts";

const BLOCK_BYTES = 2 ** 20;
/** It has one character for each byte, so lengths are offsets even where a character is torn. */
const BYTES = "latin1";

/** Each block but the last ends with a newline. */
async function* blocksOf(path: string, start: number): AsyncGenerator<Buffer> {
  let held: Buffer[] = [];
  for await (const chunk of createReadStream(path, { start, highWaterMark: BLOCK_BYTES })) {
    const end = chunk.lastIndexOf("\n") + 1;
    if (end > 0) {
      yield Buffer.concat([...held, chunk.subarray(0, end)]);
      held = [];
    }
    if (end < chunk.length) held.push(chunk.subarray(end));
  }
  if (held.length > 0) yield Buffer.concat(held);
}

/** Each has its newline, if it has one. */
async function* linesOf(path: string): AsyncGenerator<string, undefined> {
  for await (const block of blocksOf(path, 0)) yield* block.toString(BYTES).match(/[^\n]*\n|[^\n]+/g) ?? [];
}

export async function appendLines(source: string, start: number, target: string): Promise<void> {
  const destination = fileDestination(target);
  try {
    for await (const block of blocksOf(source, start)) await destination.write(block);
  } finally {
    destination.close();
  }
}

/** Gives how many bytes of `source` are in `target`. A line of them that was torn is completed or blanked. */
export async function mendCopy(source: string, target: string): Promise<number> {
  const wanted = linesOf(source);
  const file = await open(target, "r+");
  let [copied, offset] = [0, 0];
  try {
    let next = (await wanted.next()).value;
    for await (const line of linesOf(target)) {
      if (next === undefined) break;
      const isUnfinished = !line.endsWith("\n") && next.startsWith(line);
      if (isUnfinished) await file.write(next, offset, BYTES);
      if (isUnfinished || line.trim() === next.trimEnd()) {
        copied += next.length;
        next = (await wanted.next()).value;
      } else await blank(file, offset, tornLength(line, next));
      offset += line.length;
    }
    return copied;
  } finally {
    await Promise.all([file.close(), wanted.return(undefined)]);
  }
}

/** How much of `line` is a piece of `ours`. Whoever appended next wrote a newline first, or did not. */
function tornLength(line: string, ours: string): number {
  if (isObject(parseJson(line))) return 0;
  let shared = 0;
  while (shared < line.length && line[shared] === ours[shared]) shared++;
  if (shared > 0 && line.slice(shared) === "\n") return line.length;
  for (let at = line.lastIndexOf("{", shared); at > 0; at = line.lastIndexOf("{", at - 1)) {
    if (isObject(parseJson(line.slice(at)))) return at;
  }
  return 0;
}

/** The piece becomes spaces at the end of the line before it, so that no byte of another's lines has to move. */
async function blank(file: FileHandle, offset: number, length: number): Promise<void> {
  if (length === 0) return;
  await file.write(" ".repeat(length) + (offset > 0 ? "\n" : ""), Math.max(0, offset - 1), BYTES);
}
