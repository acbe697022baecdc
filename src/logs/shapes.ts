/** Tells what one input holds, and takes its records apart accordingly. */

import { PiStream } from "../agents/pi/printed/stream.ts";
import { parseTime } from "../core/time.ts";
import { agentOfRows } from "../transcripts/formats.ts";
import { namesHook, type Unwrapped, unwrap } from "./envelope.ts";
import { otherKindOf } from "./other-inputs.ts";
import type { Fields, PrintedRun, PrintedStream } from "./printed/run.ts";
import { printedStreams } from "./printed/streams.ts";
import { PRINTED, type ReadOptions } from "./records.ts";
import { SessionRows } from "./session-rows.ts";

export interface ShapeSink extends Pick<ReadOptions, "kinds"> {
  push(kind: string, found: Unwrapped): void;
  /** Whether the caller will read this input as a session file, which is then read no further here. */
  takesSessionFile(): boolean;
}

export class Shapes {
  /** What the input seems to be, if that is something that cannot be replayed. */
  otherKind: string | undefined;
  isSessionFile = false;
  /** Some record has been of use. */
  isUsable = false;
  readonly #sink: ShapeSink;
  readonly #pi = new PiStream();
  readonly #streams: PrintedStream[];
  #sessionRows: SessionRows | undefined;
  /** pi's session files and its printed events begin with the same line. */
  #piHeader: Fields | undefined;

  constructor(sink: ShapeSink) {
    this.#sink = sink;
    this.#streams = printedStreams(this.#onRun);
  }

  /** The rest of the input need not be read. */
  get isSettled(): boolean {
    return this.isSessionFile || this.otherKind !== undefined;
  }

  get isMidRun(): boolean {
    return this.#streams.some((stream) => stream.isMidRun);
  }

  /** False for a record of no known shape. `labelTime` gives the time before it on its line. */
  read(record: Fields, labelTime: () => string | undefined): boolean {
    const isFirst = !this.isUsable && !this.isSettled;
    if (isFirst && !this.#isPlainlyHook(record) && this.#sniff(record)) return true;
    if (this.isSettled) return true;
    const isKnown = this.#sessionRows?.read(record) ?? this.#take(record, labelTime);
    this.isUsable ||= isKnown;
    return isKnown;
  }

  /** With `awaitsMore`, a run that is under way is left for a later reading. */
  end(awaitsMore = false): void {
    if (this.#piHeader) this.otherKind = "the first line of a pi session, and no more";
    if (this.isSettled) return;
    for (const hook of this.#pi.end()) this.#sink.push("hook", hook);
    for (const stream of this.#streams) if (!(awaitsMore && stream.isMidRun)) stream.end();
    if (!awaitsMore) this.#sessionRows?.end();
  }

  readonly #onRun = (run: PrintedRun): void => {
    const time = run.steps.findLast((step) => step.at !== undefined)?.at;
    this.#sink.push(PRINTED, { payload: run, time });
  };

  /** A trace's events name the hooks that caused them. */
  #isPlainlyHook(record: Fields): boolean {
    return this.#isOwnKind(record) || (namesHook(record) && !("atof_version" in record));
  }

  #isOwnKind({ kind }: Fields): boolean {
    return typeof kind === "string" && this.#sink.kinds?.has(kind) === true;
  }

  /** True if the record must wait for the next. */
  #sniff(record: Fields): boolean {
    const header = this.#piHeader;
    this.#piHeader = undefined;
    if (!header && record.type === "session" && !("session_id" in record)) {
      this.#piHeader = record;
      return true;
    }
    this.otherKind = header ? undefined : otherKindOf(record);
    const rows = header ? [header, record] : [record];
    // An envelope around pi's events may have a type and a session too.
    const agent = this.otherKind || "event" in record ? undefined : agentOfRows(rows);
    if (agent && this.#sink.takesSessionFile()) this.isSessionFile = true;
    else if (agent) this.#sessionRows = new SessionRows(agent, this.#onRun);
    if (header && !this.isSettled) this.#sessionRows?.read(header) ?? this.#take(header, () => undefined);
    return false;
  }

  #take(record: Fields, labelTime: () => string | undefined): boolean {
    const { push } = this.#sink;
    if (!("payload" in record || "hook_event_name" in record)) {
      const time = parseTime(labelTime());
      if (this.#streams.some((stream) => stream.read(record, time))) return true;
    }
    const printed = this.#pi.read(record);
    for (const hook of printed ?? []) push("hook", hook);
    if (printed) return true;
    const isOwn = this.#isOwnKind(record);
    const found = isOwn ? { payload: record, time: record.ts } : unwrap(record);
    if (found) push(isOwn ? (record.kind as string) : "hook", found);
    return found !== undefined;
  }
}
