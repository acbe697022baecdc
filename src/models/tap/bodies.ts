import zlib, { type ZlibOptions } from "node:zlib";

/** In bytes, decoded. A longer body is passed on, but not read. */
export const MAX_BODY = 100 * 2 ** 20;

type Decode = (bytes: Uint8Array, options: ZlibOptions) => Buffer;

/** The flush lets a stream that was cut short give what it has. */
const DECODERS = new Map<string, [Decode | undefined, finishFlush?: number]>([
  ["gzip", [zlib.gunzipSync, zlib.constants.Z_SYNC_FLUSH]],
  ["deflate", [zlib.inflateSync, zlib.constants.Z_SYNC_FLUSH]],
  ["br", [zlib.brotliDecompressSync, zlib.constants.BROTLI_OPERATION_FLUSH]],
  // Node 20 lacks it.
  ["zstd", [(zlib as { zstdDecompressSync?: Decode }).zstdDecompressSync]],
]);

export function isEncoded(encoding: string | undefined): encoding is string {
  return encoding !== undefined && encoding.toLowerCase() !== "identity";
}

/** Undoes a `content-encoding`. Throws if it cannot. */
export function decodeBody(bytes: Uint8Array, encoding: string | undefined): string {
  if (!isEncoded(encoding)) return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString();
  const [decode, finishFlush] = DECODERS.get(encoding.toLowerCase()) ?? [];
  if (!decode) throw new TypeError("this version of Node cannot undo its content-encoding");
  return decode(bytes, { maxOutputLength: MAX_BODY, finishFlush }).toString();
}

/** Keeps a body's chunks, up to the limit. */
export class BodyCopy {
  #chunks: Uint8Array[] = [];
  #bytes = 0;

  get isTooLong(): boolean {
    return this.#bytes > MAX_BODY;
  }

  add(chunk: Uint8Array): void {
    this.#bytes += chunk.length;
    if (this.isTooLong) this.#chunks = [];
    else this.#chunks.push(chunk);
  }

  /** Empty if it is too long. */
  bytes(): Buffer {
    return Buffer.concat(this.#chunks);
  }
}
