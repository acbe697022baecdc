/** Finds a replay's inputs, and puts them in reading order. */
import { createCipheriv, createDecipheriv, randomBytes, randomUUID } from "node:crypto";
import { existsSync, readdirSync, statSync } from "node:fs";
import { type FileHandle, open, unlink } from "node:fs/promises";
import { tmpdir } from "node:os";
import { basename, dirname, join, resolve } from "node:path";
import { InputError } from "../core/input-error.ts";
import { gapsOfFolder } from "../journal/gaps.ts";
import { JOURNAL_KINDS } from "../journal/records.ts";
import { journalFolder, listSegments, SEGMENT_NAME } from "../journal/segments.ts";
import { readHookLogs } from "../logs/hook-logs.ts";
import { existingFile, fileInput, type Input, type NamedInput } from "../logs/input.ts";
import type { LogRecord, ReadOptions } from "../logs/records.ts";
import { statePath } from "../state/layout.ts";
import type { Problem } from "./plan.ts";
import { isTraceFile } from "./trace-files.ts";

export const isFile = ({ path }: Input): boolean => path !== undefined && statSync(path).isFile();

/** A folder stands for its journal, or else for the files of ATOF in it and in its `traces`. Throws `InputError`. */
export function inputsAt(path: string): NamedInput[] {
  const input = existingFile(path);
  if (!input.stats.isDirectory()) return [input];
  const segments = listSegments(existsSync(journalFolder(path)) ? journalFolder(path) : path);
  if (segments.length > 0) return segments.map((segment) => existingFile(segment.path));
  const traces = [path, statePath(path, "traces")]
    .filter((folder) => statSync(folder, { throwIfNoEntry: false })?.isDirectory())
    .flatMap((folder) => readdirSync(folder).map((name) => join(folder, name)))
    .sort()
    .filter((file) => isTraceFile(fileInput(file)));
  if (traces.length > 0) return traces.map(existingFile);
  const advice = "name the files in it, or read an agent's home with `turnscope import --agent-home`";
  throw new InputError(`cannot read ${path}: it is a folder with no journal or ATOF; ${advice}`);
}

/** What is missing from each journal that is given whole. Single segments are taken as they are. */
export function gapsAmong(inputs: readonly Input[]): Problem[] {
  const given = new Set(
    inputs.flatMap(({ path }) => (path && SEGMENT_NAME.test(basename(path)) ? resolve(path) : [])),
  );
  return [...new Set([...given].map(dirname))]
    .filter((folder) => listSegments(folder).every(({ path }) => given.has(path)))
    .flatMap((folder) =>
      gapsOfFolder(folder).map((gap) => ({ ...gap, message: `${folder}: ${gap.message}`, skipped: true })),
    );
}

/** Logs are merged by time. A journal's order is not that of its times, so each segment is read alone, and first. */
export async function* recordsOf(
  inputs: readonly Input[],
  options: ReadOptions,
): AsyncGenerator<LogRecord[]> {
  const isSegment = ({ name }: Input): boolean => SEGMENT_NAME.test(basename(name, ".gz"));
  const keyOf = ({ name }: Input): string => `${resolve(dirname(name))}\0${basename(name, ".gz")}`;
  const segments = new Map(inputs.filter(isSegment).map((input) => [keyOf(input), input]));
  const ordered = [...segments].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, input]) => [input]);
  for (const group of [...ordered, inputs.filter((input) => !isSegment(input))]) {
    yield* readHookLogs(group, { ...options, kinds: JOURNAL_KINDS });
  }
}

/**
 * Lets a pipe be read to its end and then once more. The copy is not masked yet, so it is encrypted under a key
 * that only this process holds, and it has no name on disk.
 */
export function readableTwice(input: Input): Input {
  if (isFile(input)) return input;
  const secret = ["aes-256-ctr", randomBytes(32), randomBytes(16)] as const;
  let copy: FileHandle | undefined;

  async function* record(): AsyncGenerator<Buffer> {
    const path = join(tmpdir(), `turnscope-${randomUUID()}`);
    copy = await open(path, "wx+", 0o600);
    await unlink(path);
    const cipher = createCipheriv(...secret);
    for await (const chunk of input.open()) {
      await copy.appendFile(cipher.update(chunk));
      yield chunk;
    }
  }

  async function* playBack(file: FileHandle): AsyncGenerator<Buffer> {
    const decipher = createDecipheriv(...secret);
    for await (const chunk of file.createReadStream({ start: 0 })) yield decipher.update(chunk);
  }

  return { ...input, open: () => (copy ? playBack(copy) : record()) };
}
