/** The largest line or record that is read. */
export const MAX_RECORD_BYTES = 32 * 2 ** 20;

/** A line without its `\n`, or `undefined` in place of one that is past the size limit. */
export type Line = string | undefined;

/** Splits on `\n` alone, since `node:readline` also splits valid JSON at U+2028. */
export class LineSplitter {
  readonly #maxBytes: number;
  #parts: Buffer[] = [];
  #bytes = 0;

  constructor(maxBytes: number = MAX_RECORD_BYTES) {
    this.#maxBytes = maxBytes;
  }

  /** The lines that this chunk completes. The chunk may then be reused. */
  push(chunk: Buffer): Line[] {
    const lines: Line[] = [];
    let start = 0;
    for (let end = chunk.indexOf(10); end !== -1; end = chunk.indexOf(10, start)) {
      if (this.#bytes === 0 && end - start <= this.#maxBytes) {
        lines.push(chunk.toString("utf8", start, end));
      } else {
        this.#hold(chunk.subarray(start, end));
        lines.push(this.#take());
      }
      start = end + 1;
    }
    if (start < chunk.length) this.#hold(Buffer.from(chunk.subarray(start)));
    return lines;
  }

  /** The start of a line whose newline has not come, which stays in place. */
  pending(): Line {
    return this.#parts.length === 0 ? undefined : Buffer.concat(this.#parts).toString();
  }

  /** The last line, if no `\n` ended it. */
  end(): Line[] {
    return this.#bytes === 0 ? [] : [this.#take()];
  }

  #hold(part: Buffer): void {
    this.#bytes += part.length;
    if (this.#bytes > this.#maxBytes) this.#parts = [];
    else this.#parts.push(part);
  }

  #take(): Line {
    const line = this.#bytes > this.#maxBytes ? undefined : Buffer.concat(this.#parts).toString();
    this.#parts = [];
    this.#bytes = 0;
    return line;
  }
}

/** Yields every line, blank ones too, in batches. */
export async function* readLines(chunks: AsyncIterable<Buffer>): AsyncGenerator<Line[]> {
  const splitter = new LineSplitter();
  for await (const chunk of chunks) yield splitter.push(chunk);
  yield splitter.end();
}
