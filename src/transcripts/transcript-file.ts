import { hash } from "node:crypto";
import { readSync } from "node:fs";
import { messageOf, type Report } from "../core/diagnostics.ts";
import { isObject, parseJson } from "../core/json.ts";
import type { Observation } from "../core/signals.ts";
import { type Line, LineSplitter } from "../logs/lines.ts";
import type { RowReader } from "./format.ts";
import { type HomeDirectory, statOf, UnreadableError } from "./home-directory.ts";

/** All files share it, since each read is split into lines at once. New buffers would keep the collector busy. */
const readBuffer = Buffer.allocUnsafe(256 * 1024);
/** All of a session's files are begun at once, and what has been read waits in memory for its turn. */
const FIRST_READ_BYTES = 16 * 1024;

/** How far a file has been passed on. Reading it again from `start` gives the same observations, so this is all. */
export interface Bookmark {
  /** The byte at which reading began. */
  start: number;
  /** How many observations have been taken. */
  taken: number;
  /** The counts of rows at which it was declared finished, although it then grew. */
  finishedAt?: number[];
  /** Whether each session that it was forked from was in the home, when that was first asked. */
  sources?: Record<string, boolean>;
}

export interface FileContext {
  readonly home: HomeDirectory;
  readonly report: Report;
  readonly claim?: (id: string) => boolean;
  /** Hears how many more bytes have been read. */
  readonly onRead?: (bytes: number) => void;
}

/** The observations of one file, which may still be growing. It is read only as far as they are asked for. */
export class TranscriptFile {
  readonly path: string;
  readonly bookmark: Bookmark;
  /** Why the latest attempt to read it failed. */
  problem: string | undefined;
  readonly #context: FileContext;
  readonly #reader: RowReader;
  readonly #splitter = new LineSplitter();
  /** Those that a pause produced depend on when we looked, so they are not counted. */
  #queue: { observation: Observation; counted: boolean }[] = [];
  #next = 0;
  #offset: number;
  #rows = 0;
  #produced = 0;
  #pausing = false;
  #atEnd = false;
  /** The last row, if it was whole before its newline came. */
  #earlyRow = false;

  constructor(path: string, context: FileContext, bookmark: Bookmark = { start: 0, taken: 0 }) {
    this.path = path;
    this.bookmark = bookmark;
    this.#context = context;
    this.#offset = bookmark.start;
    this.#reader = context.home.format.reader({
      path,
      readJson: context.home.readJson,
      claim: context.claim ?? (() => true),
      hasSource: (idOrPath) => this.#hasSource(idOrPath),
      emit: (observation) => {
        const counted = !this.#pausing;
        if (!counted || ++this.#produced > bookmark.taken) this.#queue.push({ observation, counted });
      },
    });
  }

  get bytesRead(): number {
    return this.#offset;
  }

  /** Lets the next `peek` look for rows that have been written since. */
  refresh(): void {
    this.#atEnd = false;
  }

  peek(): Observation | undefined {
    while (this.#next === this.#queue.length) {
      this.#queue = [];
      this.#next = 0;
      if (this.#atEnd) break;
      this.#readChunk();
    }
    return this.#queue[this.#next]?.observation;
  }

  take(): void {
    if (this.#queue[this.#next++]?.counted) this.bookmark.taken++;
  }

  /** The first observation still to come that fits. Everything before it is held in memory. */
  lookAhead(fits: (observation: Observation) => boolean): Observation | undefined {
    for (let index = this.#next; ; index++) {
      while (index === this.#queue.length && !this.#atEnd) this.#readChunk();
      const observation = this.#queue[index]?.observation;
      if (!observation || fits(observation)) return observation;
    }
  }

  /** Declares that the agent has stopped writing. Call it when `peek` finds nothing. */
  finish(): void {
    if (this.problem || this.bookmark.finishedAt?.at(-1) === this.#rows) return;
    this.bookmark.finishedAt = [...(this.bookmark.finishedAt ?? []), this.#rows];
    this.#reader.finish();
    if (this.#splitter.pending() && !this.#earlyRow) {
      this.#context.report({
        code: "bad_transcript_row",
        message: "A transcript's last line is half written.",
      });
    }
  }

  /** The answer is kept, since a source that is deleted later has been counted. */
  #hasSource(idOrPath: string): boolean {
    const { bookmark } = this;
    const { home } = this.#context;
    const id = home.format.idInName(idOrPath.replace(/^.*[\\/]/s, "")) ?? idOrPath;
    const key = hash("sha1", id).slice(0, 12);
    // A bookmark that is past this row with no answer is of a release that left every copy out.
    const isPast = this.#produced < bookmark.taken;
    const found = bookmark.sources?.[key] ?? (isPast || ![undefined, this.path].includes(home.find(id)));
    bookmark.sources = { ...bookmark.sources, [key]: found };
    return found;
  }

  #readChunk(): void {
    // One stat is all that an idle file costs.
    this.#atEnd = this.#offset > 0 && statOf(this.path)?.size === this.#offset;
    if (this.#atEnd) return;
    let chunk: Buffer;
    try {
      chunk = this.#context.home.withFile(this.path, (descriptor, size) => {
        const wanted = this.#offset === this.bookmark.start ? FIRST_READ_BYTES : readBuffer.length;
        const length = readSync(descriptor, readBuffer, 0, wanted, this.#offset);
        this.#atEnd = length === 0 || this.#offset + length >= size;
        return readBuffer.subarray(0, length);
      });
      this.problem = undefined;
    } catch (error) {
      this.problem = error instanceof UnreadableError ? error.message : messageOf(error);
      this.#atEnd = true;
      return;
    }
    this.#offset += chunk.length;
    this.#context.onRead?.(chunk.length);
    for (const line of this.#splitter.push(chunk)) {
      if (this.#earlyRow) this.#earlyRow = false;
      else this.#readLine(line);
    }
    if (this.#atEnd && chunk.length > 0) this.#pause();
  }

  #pause(): void {
    const rest = this.#earlyRow ? undefined : this.#splitter.pending();
    if (rest?.trimEnd().endsWith("}") && parseJson(rest) !== undefined) {
      this.#earlyRow = true;
      this.#readLine(rest);
    }
    this.#pausing = true;
    this.#reader.pause();
    this.#pausing = false;
  }

  #readLine(line: Line): void {
    const { home, report } = this.#context;
    if (line === undefined || !home.format.skipLine?.test(line.slice(0, 120))) {
      const row = line === undefined ? undefined : parseRow(line);
      try {
        if (isObject(row)) this.#reader.read(row);
        else if (line?.trim() !== "")
          throw new Error(line === undefined ? "it is too long" : "it is not a JSON object");
      } catch (error) {
        // It was reported the first time that it was read.
        const isNew = this.#produced >= this.bookmark.taken;
        const message = `Line ${this.#rows + 1} of a transcript was skipped: ${messageOf(error).split("\n")[0]}.`;
        if (isNew) report({ code: "bad_transcript_row", message });
      }
    }
    this.#rows++;
    if (this.bookmark.finishedAt?.includes(this.#rows)) this.#reader.finish();
  }
}

const MAX_TORN_STARTS = 8;

/** An agent that was killed in mid-line starts its next row on the same line when it resumes. */
export function parseRow(line: string): unknown {
  const text = line.trim();
  // A failed parse costs as much as many good ones, and every file's last line is empty.
  if (text === "") return undefined;
  let row = parseJson(text);
  if (row !== undefined) return row;
  const starts =
    /\{"(?:parentUuid"|timestamp":"[^"]*","(?:ordinal|type)"|type":"[\w-]+","(?:id|sessionId|operation)")/g;
  let tries = 0;
  for (const { index } of line.matchAll(starts)) {
    if (index > 0) row = parseJson(line.slice(index));
    if (row !== undefined || ++tries > MAX_TORN_STARTS) break;
  }
  return row;
}
