import { parseJson } from "../core/json.ts";
import { MAX_RECORD_BYTES } from "../core/lines.ts";
import { CLOSE_BRACE, NEWLINE, OPEN_BRACE, objectExtent, SPACE } from "./object-extent.ts";

export type Flaw = "not_json" | "broken_json" | "not_a_hook" | "record_too_large";

export interface Place {
  readonly line: number;
  readonly bytes: number;
  /** The text before the object on its line, such as a date. */
  readonly label: string;
}

export interface ScanSink {
  /** Returns whether the object was a record. */
  object(value: unknown, place: Place): boolean;
  flaw(flaw: Flaw, line: number): void;
}

/** What may stand between records: an array's punctuation, and the bytes of a byte order mark. */
const SEPARATORS = new Set(Buffer.from("[],\uFEFF"));
const MAX_LABEL_BYTES = 200;
const AWAITED_LINE_BYTES = 64 * 1024;

/** Finds the JSON objects in a stream, however they are laid out: one a line, indented, in arrays or end to end. */
export class JsonScanner {
  readonly #sink: ScanSink;
  readonly #maxBytes: number;
  /** Its first `#heldBytes` are still to be scanned. It is reused, to spare the garbage collector. */
  #held: Buffer = Buffer.alloc(0);
  #heldBytes = 0;
  /** An unfinished record is scanned again only when it has doubled, which keeps time linear. */
  #rescanAt = 0;

  #bytes: Buffer = Buffer.alloc(0);
  #line = 1;
  /** The start of `#line` in `#bytes`, which is negative if it came in an earlier scan. */
  #lineStart = 0;
  /** The end of `#line` in `#bytes`, or -1 if it has not arrived. */
  #lineEnd = -1;
  /** The last line that was tried as one record. */
  #triedLine = 0;
  /** Set from a flaw until the next record: the debris of one bad record is not reported piece by piece. */
  #inDebris = false;

  constructor(sink: ScanSink, maxBytes: number = MAX_RECORD_BYTES) {
    this.#sink = sink;
    this.#maxBytes = maxBytes;
  }

  get line(): number {
    return this.#line;
  }

  push(chunk: Buffer): void {
    const needed = this.#heldBytes + chunk.length;
    if (needed > this.#held.length) this.#held = Buffer.concat([this.#held], needed * 2);
    this.#heldBytes += chunk.copy(this.#held, this.#heldBytes);
    if (this.#heldBytes >= this.#rescanAt) this.#scan(false);
  }

  end(): void {
    this.#scan(true);
  }

  #scan(final: boolean): void {
    const bytes = this.#held.subarray(0, this.#heldBytes);
    this.#bytes = bytes;
    this.#lineEnd = bytes.indexOf(NEWLINE);
    let at = 0;
    while (at < bytes.length) {
      const byte = bytes[at] as number;
      if (byte !== OPEN_BRACE && (byte <= SPACE || SEPARATORS.has(byte))) {
        at++;
        continue;
      }
      this.#moveTo(at);
      const next = byte === OPEN_BRACE ? this.#readObject(at, "", final) : this.#readText(at, final);
      if (next === undefined) break;
      at = next;
    }
    this.#moveTo(at);
    this.#lineStart -= at;
    bytes.copyWithin(0, at);
    this.#heldBytes = bytes.length - at;
    this.#rescanAt = Math.min(this.#heldBytes * 2, this.#maxBytes + 1);
  }

  /** The readers return where to go on, or `undefined` to wait for more bytes. */
  #readObject(start: number, label: string, final: boolean): number | undefined {
    const bytes = this.#bytes;
    if (this.#lineEnd !== -1 && this.#triedLine !== this.#line) {
      this.#triedLine = this.#line;
      const end = bytes[this.#lineEnd - 1] === CLOSE_BRACE ? this.#lineEnd : this.#lineEnd - 1;
      if (bytes[end - 1] === CLOSE_BRACE && this.#parse(start, end, label)) return end;
    }
    // At a chunk's end, the rest of the line is likelier to come than the record is to be whole without it.
    const isShort = bytes.length - start < Math.min(AWAITED_LINE_BYTES, this.#maxBytes);
    if (this.#lineEnd === -1 && !final && isShort && bytes.at(-1) !== CLOSE_BRACE) return undefined;

    const extent = objectExtent(bytes, start);
    const size = (extent.kind === "whole" ? extent.end : bytes.length) - start;
    const tooLarge = extent.kind !== "torn" && size > this.#maxBytes;
    if (extent.kind === "unfinished" && !final && !tooLarge) return undefined;
    if (extent.kind === "whole" && this.#parse(start, extent.end, label)) return extent.end;
    this.#flaw(tooLarge ? "record_too_large" : "broken_json", start);
    return extent.kind === "whole" ? extent.end : extent.resume;
  }

  #readText(start: number, final: boolean): number | undefined {
    const bytes = this.#bytes;
    let end = start;
    while (end < bytes.length && bytes[end] !== OPEN_BRACE && bytes[end] !== NEWLINE) end++;
    if (end - start <= MAX_LABEL_BYTES) {
      if (end === bytes.length && !final) return undefined;
      const label = bytes.toString("utf8", start, end);
      if (bytes[end] === OPEN_BRACE && !label.includes('"')) return this.#readObject(end, label, final);
    }
    this.#flaw("not_json", start);
    return end;
  }

  #parse(start: number, end: number, label: string): boolean {
    if (end - start > this.#maxBytes) return false;
    const value = parseJson(this.#bytes.toString("utf8", start, end));
    if (value === undefined) return false;
    if (this.#sink.object(value, { line: this.#line, bytes: end - start, label })) this.#inDebris = false;
    else this.#flaw("not_a_hook", start);
    return true;
  }

  #flaw(flaw: Flaw, at: number): void {
    const startsAfresh = at === this.#lineStart && this.#bytes[at] !== CLOSE_BRACE;
    if (this.#inDebris && !startsAfresh) return;
    this.#inDebris = flaw !== "not_a_hook";
    this.#sink.flaw(flaw, this.#line);
  }

  #moveTo(at: number): void {
    while (this.#lineEnd !== -1 && this.#lineEnd < at) {
      this.#line++;
      this.#lineStart = this.#lineEnd + 1;
      this.#lineEnd = this.#bytes.indexOf(NEWLINE, this.#lineStart);
    }
  }
}
