import { readdirSync, rmSync } from "node:fs";
import { join, resolve } from "node:path";
import type { Report } from "../core/diagnostics.ts";
import type { ScopeEvent } from "../core/events.ts";
import { atofExporter } from "../exporters/atof.ts";
import type { Exporter } from "../exporters/exporter.ts";
import type { JournalSettings } from "../journal/records.ts";
import { sortable } from "../journal/segments.ts";
import { privateDirectory } from "../state/directory.ts";
import { statePath } from "../state/layout.ts";
import { syncFile } from "../state/private-file.ts";
import { AtofTails, tailOf } from "./atof-tails.ts";
import { type DurableOutput, MAX_UNWRITTEN_BYTES } from "./durable-output.ts";

const ROTATED_NAME = /^\d{16}\.atof\.jsonl$/;
const ROTATED_FILES = 16;
/** Lines can wait, as the journal has their hooks. A write for each hook would cost a tenth of its time. */
const WRITE_DELAY_MS = 50;

interface OpenFile {
  readonly path: string;
  /** Only a regular file has one. */
  readonly inode: string | undefined;
  readonly exporter: Required<Exporter>;
}

interface AtofFileOptions {
  readonly state: string;
  /** Without it, rotating files in the state directory. */
  readonly path: string | undefined;
  /** Bounds the rotating files. */
  readonly maxBytes: number;
  readonly report: Report;
}

/** An ATOF file in which each event stands once. */
export class AtofFile implements DurableOutput {
  readonly name = "atof";
  /** The file, or the folder of the rotating ones. */
  readonly location: string;
  readonly #tails: AtofTails;
  readonly #options: AtofFileOptions;
  #file: OpenFile;

  constructor(options: AtofFileOptions) {
    const { state, path } = options;
    this.#options = options;
    this.location = path === undefined ? privateDirectory(statePath(state, "traces")) : resolve(path);
    const target = path === undefined ? (this.#rotated().at(-1) ?? this.#pathOf(1)) : this.location;
    this.#tails = new AtofTails(state, target);
    this.#file = this.#open(target);
  }

  journaled(): JournalSettings {
    return { atof: true };
  }

  recallAll(): void {
    this.#tails.recallAll(this.#options.path === undefined ? this.#rotated() : []);
  }

  recovered(): void {
    this.#tails.recovered();
  }

  prepare(): void {
    this.#tails.save();
  }

  export(event: ScopeEvent): void {
    if (!this.#tails.wasWritten(event)) this.#file.exporter.export(event);
  }

  flush(): Promise<void> {
    return this.#file.exporter.flush();
  }

  async secure(): Promise<() => void> {
    const file = this.#file;
    const [now] = tailOf(file.path);
    if (this.#options.path === undefined && (now?.offset ?? 0) >= this.#options.maxBytes / ROTATED_FILES) {
      this.#rotate();
    } else if (now?.inode !== file.inode) {
      // It has been moved or removed, as by logrotate.
      this.#switchTo(file.path);
    }
    const tails = tailOf(this.#file.path);
    // A pipe may never be read, and cannot be looked into after a crash.
    if (file.inode !== undefined) {
      await (file === this.#file ? file.exporter.flush() : file.exporter.shutdown());
      await syncFile(file.path);
    }
    return () => this.#tails.replace(tails);
  }

  async close(isCovered: boolean): Promise<void> {
    if (isCovered) this.#tails.clear();
    await this.#file.exporter.shutdown();
  }

  #open(path: string): OpenFile {
    const exporter = atofExporter({ path, delayMs: WRITE_DELAY_MS, maxQueueBytes: MAX_UNWRITTEN_BYTES });
    exporter.open(this.#options.report);
    this.#tails.add(path);
    return { path, exporter, inode: tailOf(path)[0]?.inode };
  }

  /** Throws if a crash could not find the new file's lines, and the old file then stays in use. */
  #switchTo(path: string): void {
    const file = this.#open(path);
    try {
      this.#tails.save();
    } catch (error) {
      void file.exporter.shutdown();
      throw error;
    }
    this.#file = file;
  }

  #rotate(): void {
    const number = Number.parseInt(this.#file.path.slice(this.location.length + 1), 10);
    this.#switchTo(this.#pathOf(number + 1));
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

/** For a start without ATOF. It reports the lines that a crash kept from an earlier start's file. */
export function missingAtof(state: string, report: Report): DurableOutput {
  let tails: AtofTails | undefined;
  let count = 0;
  return {
    name: "atof",
    journaled: () => ({ atof: false }),
    recallAll(): void {
      tails = new AtofTails(state);
      tails.recallAll();
    },
    export(event, { earlier }): void {
      if (!earlier.atof) return;
      tails ??= new AtofTails(state);
      if (!tails.wasWritten(event)) count++;
    },
    recovered(): void {
      tails = undefined;
      const message = `A crash kept lines from the ATOF file, and this start writes none. Replaying ${state} gives them.`;
      if (count > 0) report({ code: "export_dropped", message, count });
    },
  };
}
