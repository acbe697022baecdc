/** The size of a full batch of lines. */
export const POOLED_BYTES = 1024 * 1024;
const MAX_SPARE = 6;

/** Reuses the memory of full batches. V8 answers a stream of new buffers with full collections. */
export class BufferPool {
  readonly #spare: ArrayBufferLike[] = [];

  copyOf(bytes: Buffer): Buffer {
    if (bytes.length > POOLED_BYTES || bytes.length < POOLED_BYTES / 4) return Buffer.from(bytes);
    const copy = Buffer.from(this.#spare.pop() ?? new ArrayBuffer(POOLED_BYTES), 0, bytes.length);
    bytes.copy(copy);
    return copy;
  }

  /** Takes a copy that nothing reads any more. */
  giveBack({ buffer }: Buffer): void {
    if (buffer.byteLength === POOLED_BYTES && this.#spare.length < MAX_SPARE) this.#spare.push(buffer);
  }
}
