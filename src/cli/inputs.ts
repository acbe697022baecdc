import { createCipheriv, createDecipheriv, randomBytes, randomUUID } from "node:crypto";
import { fstatSync, type Stats, statSync } from "node:fs";
import { type FileHandle, open, unlink } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { InvalidArgumentError } from "commander";
import { messageOf } from "../core/diagnostics.ts";
import { InputError } from "../core/input-error.ts";
import { fileInput, type Input } from "../logs/input.ts";

export interface NamedInput extends Input {
  readonly stats: Stats;
}

/** `-` is standard input. Throws `InputError` at once for a path that is missing. */
export function inputAt(path: string): NamedInput {
  if (path === "-") return { name: "stdin", open: openStdin, stats: fstatSync(0) };
  try {
    return { ...fileInput(path), stats: statSync(path) };
  } catch (error) {
    throw new InputError(`cannot read ${path}: ${messageOf(error)}`);
  }
}

/** In bytes as stored, or `NaN` if a pipe is among them. */
export function sizeOf(inputs: readonly NamedInput[]): number {
  return inputs.reduce((sum, { stats }) => sum + (stats.isFile() ? stats.size : Number.NaN), 0);
}

/** Parses a flag that names a directory, so that a mistyped one is not taken for an empty one. */
export function directoryAt(path: string): string {
  if (statSync(path, { throwIfNoEntry: false })?.isDirectory()) return path;
  throw new InvalidArgumentError("There is no such directory.");
}

/**
 * Lets a pipe be read to its end and then once more. The copy is not masked yet, so it is encrypted under a key
 * that only this process holds, and it has no name on disk.
 */
export function readableTwice(input: NamedInput): NamedInput {
  if (input.stats.isFile() && input.open !== openStdin) return input;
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

function openStdin(): AsyncIterable<Buffer> {
  return process.stdin;
}
