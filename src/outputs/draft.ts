/**
 * With `--state`, a run's lines wait in a draft until the command has stored that it made them. Only then are they
 * added to the user's file. So wherever a run is killed, the next one either drops its draft or finishes adding it.
 */
import { closeSync, linkSync, openSync, realpathSync, rmSync, statSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { messageOf } from "../core/diagnostics.ts";
import { PRIVATE, replaceFileSync, syncFile } from "../state/private-file.ts";
import { readStored } from "../state/stored-json.ts";
import { appendLines, mendCopy } from "./copy-lines.ts";
import { nothingWritten, type OutputFile } from "./output-file.ts";

const FORMAT = 1;

export interface DraftSettings {
  /** It is locked for this process. */
  readonly folder: string;
  /** Names this run. The command stores it in the same step as its progress, and then settles its outputs. */
  readonly run: string;
  /** The `run` that was stored last. */
  readonly committed?: string | undefined;
}

interface Pending {
  readonly run: string;
  readonly target: string;
  readonly replaces: boolean;
}

interface Notes {
  readonly format: number;
  /** The real paths of the files that this state has written, and so may add to. */
  readonly files: readonly string[];
  readonly pending?: Pending | undefined;
}

export class Draft {
  readonly #settings: DraftSettings;
  readonly #paths: Record<"notes" | "lines" | "link", string>;
  #notes: Notes;

  private constructor(settings: DraftSettings) {
    const at = (name: string): string => join(settings.folder, name);
    this.#settings = settings;
    this.#paths = { notes: at("atof.json"), lines: at("atof.next"), link: at("atof.link") };
    this.#notes = readStored<Notes>(this.#paths.notes, FORMAT) ?? { format: FORMAT, files: [] };
  }

  /** First deals with what a killed run has left. */
  static async open(settings: DraftSettings): Promise<Draft> {
    const draft = new Draft(settings);
    const { pending } = draft.#notes;
    if (pending && pending.run === settings.committed) await draft.#publish(pending, true);
    else draft.#clear();
    return draft;
  }

  hasWritten(file: string): boolean {
    return this.#notes.files.includes(realpathSync(file));
  }

  /** Throws at once if `file` cannot be written. */
  begin(file: string, replaces: boolean): OutputFile {
    closeSync(openSync(file, "a", PRIVATE));
    const pending = { run: this.#settings.run, target: realpathSync(file), replaces };
    this.#note(pending);
    const settle = async (complete: boolean): Promise<string | undefined> => {
      if (complete && this.#hasLines()) return void (await this.#publish(pending, false));
      this.#clear();
      return complete && replaces ? nothingWritten(file) : undefined;
    };
    return { path: this.#paths.lines, settle };
  }

  async #publish(pending: Pending, mayHaveBegun: boolean): Promise<void> {
    const { lines, link } = this.#paths;
    if (!this.#hasLines()) return this.#clear();
    try {
      const isLinked = (statSync(link, { throwIfNoEntry: false })?.nlink ?? 0) > 1;
      const file = isLinked ? link : this.#prepare(pending);
      await appendLines(lines, mayHaveBegun ? await mendCopy(lines, file) : 0, file);
      await syncFile(file);
    } catch (error) {
      const remedy = "Its lines are kept, and the next run with this state adds them.";
      throw new Error(`cannot write ${pending.target}: ${messageOf(error)}. ${remedy}`);
    }
    this.#clear();
  }

  #prepare(pending: Pending): string {
    const { target } = pending;
    closeSync(openSync(target, "a", PRIVATE));
    if (pending.replaces) {
      truncateSync(target);
      this.#note({ ...pending, replaces: false });
    }
    try {
      // By this link, a file that is moved while it is half written can still be completed.
      rmSync(this.#paths.link, { force: true });
      linkSync(target, this.#paths.link);
    } catch {
      // It is on another file system. If it is moved, the file that takes its place gets the whole draft.
    }
    return target;
  }

  #hasLines(): boolean {
    return Boolean(statSync(this.#paths.lines, { throwIfNoEntry: false })?.size);
  }

  #note(pending: Pending | undefined): void {
    const { files } = this.#notes;
    const own = pending && !pending.replaces ? [...new Set(files).add(pending.target)] : files;
    this.#notes = { format: FORMAT, files: own, pending };
    replaceFileSync(this.#paths.notes, JSON.stringify(this.#notes));
  }

  #clear(): void {
    if (this.#notes.pending) this.#note(undefined);
    for (const path of [this.#paths.lines, this.#paths.link]) rmSync(path, { force: true });
  }
}
