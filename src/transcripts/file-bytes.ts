import { hash } from "node:crypto";
import { readSync } from "node:fs";
import { Unpacker } from "./compressed.ts";
import { type HomeDirectory, type OpenFile, statOf } from "./home-directory.ts";

/** All files share it, since each read is split into lines at once. New buffers would keep the collector busy. */
const readBuffer = Buffer.allocUnsafe(256 * 1024);
/** All of a session's files are begun at once, and what has been read waits in memory for its turn. */
const FIRST_READ_BYTES = 16 * 1024;
const EDGE_BYTES = 256;

/** The furthest byte that was read, and a hash of those just before it. A file that differs there is another one. */
export type Edge = readonly [offset: number, hash: string];

export interface Chunk {
  /** Valid until the next read of any file. */
  readonly bytes: Buffer;
  readonly isLast: boolean;
  /** The work that it took, in bytes. */
  readonly cost: number;
}

/** The plain bytes of one transcript, in order. It may grow, be compressed or be unpacked between two reads. */
export class FileBytes {
  offset: number;
  readonly #path: string;
  readonly #home: HomeDirectory;
  readonly #place: { readonly start: number; edge?: Edge };
  #unpacker: Unpacker | undefined;

  /** `place.edge` is kept up to date. */
  constructor(path: string, home: HomeDirectory, place: { readonly start: number; edge?: Edge }) {
    this.#path = path;
    this.#home = home;
    this.#place = place;
    this.offset = place.start;
  }

  /** One stat is all that an idle file costs. */
  isIdle(): boolean {
    return this.offset > 0 && statOf(this.#path)?.size === this.offset;
  }

  /** Throws `UnreadableError`. */
  read(most = readBuffer.length): Chunk | "replaced" {
    return this.#home.withFile(this.#path, (file) =>
      file.isCompressed ? this.#unpack(file) : this.#copy(file, most),
    );
  }

  #copy({ descriptor, size }: OpenFile, most: number): Chunk | "replaced" {
    const { start, edge } = this.#place;
    this.#unpacker = undefined;
    if (size < this.offset || (edge && edgeAt(descriptor, edge[0])[1] !== edge[1])) return "replaced";
    const wanted = Math.min(most, this.offset === start ? FIRST_READ_BYTES : readBuffer.length);
    const length = readSync(descriptor, readBuffer, 0, wanted, this.offset);
    this.offset += length;
    if (this.offset > (edge?.[0] ?? 0)) this.#place.edge = edgeAt(descriptor, this.offset);
    return {
      bytes: readBuffer.subarray(0, length),
      isLast: length === 0 || this.offset >= size,
      cost: length,
    };
  }

  /** What was read before the file was compressed is unpacked and passed over. */
  #unpack({ descriptor, size }: OpenFile): Chunk | "replaced" {
    this.#unpacker ??= new Unpacker();
    const known = this.offset - this.#unpacker.unpacked;
    const block = this.#unpacker.next(descriptor, size);
    const bytes = block.subarray(known);
    this.offset += bytes.length;
    const isLast = block.length === 0;
    if (isLast && this.#unpacker.unpacked < (this.#place.edge?.[0] ?? 0)) return "replaced";
    return { bytes, isLast, cost: block.length };
  }
}

function edgeAt(descriptor: number, offset: number): Edge {
  const bytes = Buffer.alloc(Math.min(EDGE_BYTES, offset));
  readSync(descriptor, bytes, 0, bytes.length, offset - bytes.length);
  return [offset, hash("sha1", bytes).slice(0, 12)];
}
