import { Writable } from "node:stream";

const REDRAW_MS = 250;
const ERASE_LINE = "\r\x1b[K";

/** One line on standard error that is redrawn during long work, on a terminal only. */
export class Progress {
  readonly #timer: NodeJS.Timeout | undefined;
  #readBytes = 0;
  #totalBytes = 0;
  #shown = false;

  /** `describe` says what has been done so far. */
  constructor(wanted: boolean, describe: () => string) {
    if (!wanted || !process.stderr.isTTY || process.env.TERM === "dumb") return;
    this.#timer = setInterval(() => this.#draw(describe()), REDRAW_MS).unref();
  }

  expect(bytes: number): void {
    this.#totalBytes += bytes;
  }

  advance(bytes: number): void {
    this.#readBytes += bytes;
  }

  /** Standard output, for text that may land on the same terminal. */
  stdout(): NodeJS.WritableStream {
    if (!this.#timer) return process.stdout;
    return new Writable({
      write: (chunk, _, done) => {
        this.#erase();
        process.stdout.write(chunk, done);
      },
    });
  }

  #erase(): void {
    if (this.#shown) process.stderr.write(ERASE_LINE);
    this.#shown = false;
  }

  stop(): void {
    clearInterval(this.#timer);
    this.#erase();
  }

  #draw(description: string): void {
    const percent = Math.min(100, Math.floor((100 * this.#readBytes) / this.#totalBytes));
    const share = Number.isNaN(percent) ? `${(this.#readBytes / 1e6).toFixed(1)} MB` : `${percent}%`;
    process.stderr.write(
      ERASE_LINE + `${share} read, ${description}`.slice(0, (process.stderr.columns || 80) - 1),
    );
    this.#shown = true;
  }
}
