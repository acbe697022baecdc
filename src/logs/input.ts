import { createReadStream, type Stats, statSync } from "node:fs";
import { finished } from "node:stream/promises";
import { messageOf } from "../core/diagnostics.ts";
import { InputError } from "../core/input-error.ts";

/** Bytes as they are stored, and what to call them in messages. */
export interface Input {
  readonly name: string;
  /** Absent for a stream. */
  readonly path?: string;
  /** Called when reading starts. */
  open(): AsyncIterable<Buffer>;
}

export function fileInput(path: string): Input {
  return { name: path, path, open: () => createReadStream(path, { highWaterMark: 256 * 1024 }) };
}

export function streamInput(name: string, stream: AsyncIterable<Uint8Array | string>): Input {
  return {
    name,
    async *open(): AsyncGenerator<Buffer> {
      for await (const chunk of stream) yield Buffer.from(chunk);
    },
  };
}

export interface NamedInput extends Input {
  readonly stats: Stats;
}

/** Throws `InputError` at once for a path that is missing. */
export function existingFile(path: string): NamedInput {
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

/** The same input, whose reading `onBytes` hears of. */
export function metered(input: Input, onBytes: (bytes: number) => void): Input {
  return {
    name: input.name,
    path: input.path,
    async *open(): AsyncGenerator<Buffer> {
      for await (const chunk of input.open()) {
        onBytes(chunk.length);
        yield chunk;
      }
    },
  };
}

/**
 * Yields an input's bytes, unpacked if they are gzip. Damaged gzip yields all that precedes the damage and then
 * calls `onDamage`. Throws `InputError`.
 */
export async function* readBytes(input: Input, onDamage: (reason: string) => void): AsyncGenerator<Buffer> {
  try {
    const stored = await peek(input.open());
    const isGzip = stored.head[0] === 0x1f && stored.head[1] === 0x8b;
    const { head, chunks } = isGzip ? await peek(gunzip(stored.chunks, onDamage)) : stored;
    if (/^(fffe|feff|00(5b|7b)|(5b|7b)00)/.test(head.toString("hex", 0, 2))) {
      throw new Error("it is UTF-16; save it as UTF-8, or pipe it through `iconv -f UTF-16 -t UTF-8`");
    }
    yield* chunks;
  } catch (error) {
    throw new InputError(`cannot read ${input.name}: ${messageOf(error)}`, { cause: error });
  }
}

/** Shows the first two bytes or more, without taking them. */
async function peek(source: AsyncIterable<Buffer>): Promise<{ head: Buffer; chunks: AsyncIterable<Buffer> }> {
  const iterator = source[Symbol.asyncIterator]();
  let head = Buffer.alloc(0);
  while (head.length < 2) {
    const next = await iterator.next();
    if (next.done) break;
    head = Buffer.concat([head, next.value]);
  }
  async function* chunks(): AsyncGenerator<Buffer> {
    try {
      yield head;
      yield* { [Symbol.asyncIterator]: () => iterator };
    } finally {
      await iterator.return?.();
    }
  }
  return { head, chunks: chunks() };
}

/** Deflate packs up to 1,000 to 1, so this bounds what one step can unpack. */
const PACKED_STEP = 16 * 1024;

/** Not a pipeline, which on an error would discard what it had already unpacked. */
async function* gunzip(
  packed: AsyncIterable<Buffer>,
  onDamage: (reason: string) => void,
): AsyncGenerator<Buffer> {
  const { createGunzip } = await import("node:zlib");
  const unpacked: Buffer[] = [];
  const stream = createGunzip({ chunkSize: 128 * 1024 }).on("data", (chunk: Buffer) => unpacked.push(chunk));
  let wake = (): void => {};
  const done = finished(stream).catch(() => wake());
  try {
    for await (const chunk of packed) {
      for (let at = 0; at < chunk.length && !stream.destroyed; at += PACKED_STEP) {
        await new Promise<void>((resolve) => {
          wake = resolve;
          stream.write(chunk.subarray(at, at + PACKED_STEP), () => resolve());
        });
        yield* unpacked.splice(0);
      }
      if (stream.destroyed) break;
    }
    stream.end();
    await done;
    yield* unpacked;
    if (stream.errored)
      onDamage(`the gzip data is damaged (${stream.errored.message}), so the rest is missing`);
  } finally {
    stream.destroy();
  }
}
