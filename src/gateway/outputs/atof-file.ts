import { readdirSync, rmSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import type { Report } from "../../core/diagnostics.ts";
import type { ScopeEvent } from "../../core/events.ts";
import { isObject, parseJson } from "../../core/json.ts";
import { atofExporter } from "../../exporters/atof.ts";
import type { Exporter } from "../../exporters/exporter.ts";
import { privateDirectory } from "../../state/directory.ts";
import { removeDrafts, replaceFileSync, syncFile } from "../../state/private-file.ts";
import { readStored } from "../../state/stored-json.ts";
import { recoverLines } from "../journal/file-tail.ts";
import { sortable } from "../journal/segments.ts";
import { MAX_UNWRITTEN_BYTES } from "./limits.ts";

const FORMAT = 1;
const TAILS = "atof-tails.json";
const ROTATED_NAME = /^\d{16}\.atof\.jsonl$/;
const ROTATED_FILES = 16;
/** Lines can wait, as the journal has their hooks. A write for each hook would cost a tenth of its time. */
const WRITE_DELAY_MS = 50;

/** Lines for the records after the checkpoint lie nowhere before this offset of this file. */
interface Tail {
  readonly path: string;
  readonly inode: string;
  readonly offset: number;
}

interface OpenFile {
  readonly path: string;
  /** Only a regular file has one. */
  readonly inode: string | undefined;
  readonly exporter: Required<Exporter>;
}

export interface AtofFileOptions {
  readonly state: string;
  /** Without it, rotating files in the state directory. */
  readonly path: string | undefined;
  /** Bounds the rotating files. */
  readonly maxBytes: number;
  readonly report: Report;
}

/** An ATOF file in which each event stands once. After a crash, the file itself says which events it has. */
export class AtofFile {
  /** The file, or the folder of the rotating ones. */
  readonly location: string;
  readonly #options: AtofFileOptions;
  readonly #tailsPath: string;
  readonly #written = new Set<string>();
  #tails: readonly Tail[];
  #file: OpenFile;

  constructor(options: AtofFileOptions) {
    const { state, path } = options;
    this.#options = options;
    this.location = path === undefined ? privateDirectory(state, "traces") : resolve(path);
    this.#tailsPath = join(state, TAILS);
    removeDrafts(state, TAILS);
    this.#tails = readStored<{ format: number; tails: Tail[] }>(this.#tailsPath, FORMAT)?.tails ?? [];
    for (const tail of this.#tails) this.#learn(tail);
    this.#file = this.#open(path === undefined ? (this.#rotated().at(-1) ?? this.#pathOf(1)) : this.location);
  }

  export(event: ScopeEvent): void {
    if (this.#written.size > 0) {
      const { uuid } = event.kind === "end" ? event.start : event;
      if (this.#written.delete(`${event.kind} ${uuid}`)) return;
    }
    this.#file.exporter.export(event);
  }

  /** No further event can be one that was written before the restart. */
  recovered(): void {
    this.#written.clear();
  }

  flush(): Promise<void> {
    return this.#file.exporter.flush();
  }

  /** Makes the events so far safe. The result is to be called once a checkpoint covers them. */
  async secure(): Promise<() => void> {
    const file = this.#file;
    const [now] = tailOf(file.path);
    if (this.#options.path === undefined && (now?.offset ?? 0) >= this.#options.maxBytes / ROTATED_FILES) {
      this.#rotate();
    } else if (now?.inode !== file.inode) {
      // It has been moved or removed, as by logrotate.
      this.#file = this.#open(file.path);
    }
    const tails = tailOf(this.#file.path);
    // A pipe may never be read, and cannot be looked into after a crash.
    if (file.inode !== undefined) {
      await (file === this.#file ? file.exporter.flush() : file.exporter.shutdown());
      await syncFile(file.path);
    }
    return () => this.#saveTails(tails);
  }

  /** With `isCovered`, a checkpoint covers every event, so the next start has nothing to look for. */
  async close(isCovered: boolean): Promise<void> {
    try {
      if (isCovered) rmSync(this.#tailsPath, { force: true });
    } catch {
      // The next start then looks in vain, which does no harm.
    }
    await this.#file.exporter.shutdown();
  }

  #learn({ path, inode, offset }: Tail): void {
    const [now] = tailOf(path);
    if (now?.inode !== inode) return;
    // A shorter file was emptied in place, as logrotate can do.
    for (const [line] of recoverLines(path, now.offset < offset ? 0 : offset)) {
      const event = parseJson(line);
      if (isObject(event)) this.#written.add(`${event.scope_category ?? event.kind} ${event.uuid}`);
    }
  }

  #open(path: string): OpenFile {
    const exporter = atofExporter({ path, delayMs: WRITE_DELAY_MS, maxQueueBytes: MAX_UNWRITTEN_BYTES });
    exporter.open(this.#options.report);
    const isKnown = (tail: Tail): boolean =>
      this.#tails.some((known) => known.path === tail.path && known.inode === tail.inode);
    try {
      this.#saveTails([...this.#tails, ...tailOf(path).filter((tail) => !isKnown(tail))]);
    } catch (error) {
      void exporter.shutdown();
      throw error;
    }
    return { path, exporter, inode: tailOf(path)[0]?.inode };
  }

  #saveTails(tails: readonly Tail[]): void {
    replaceFileSync(this.#tailsPath, JSON.stringify({ format: FORMAT, tails }));
    this.#tails = tails;
  }

  #rotate(): void {
    const number = Number.parseInt(this.#file.path.slice(this.location.length + 1), 10);
    this.#file = this.#open(this.#pathOf(number + 1));
    for (const path of this.#rotated().slice(0, -ROTATED_FILES)) {
      rmSync(path);
      const message = `Removed ${path}, since the state directory keeps ${ROTATED_FILES} trace files.`;
      this.#options.report({ code: "trace_file_removed", message });
    }
  }

  #pathOf(number: number): string {
    return join(this.location, `${sortable(number)}.atof.jsonl`);
  }

  #rotated(): string[] {
    const names = readdirSync(this.location).filter((name) => ROTATED_NAME.test(name));
    return names.sort().map((name) => join(this.location, name));
  }
}

/** The end of a regular file, or nothing. */
function tailOf(path: string): Tail[] {
  const stats = statSync(path, { bigint: true, throwIfNoEntry: false });
  return stats?.isFile() ? [{ path, inode: String(stats.ino), offset: Number(stats.size) }] : [];
}
