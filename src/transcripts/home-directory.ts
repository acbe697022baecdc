import {
  closeSync,
  constants,
  type Dirent,
  fstatSync,
  openSync,
  readdirSync,
  readFileSync,
  realpathSync,
  type Stats,
  statSync,
} from "node:fs";
import { join, resolve, sep } from "node:path";
import { parseJson } from "../core/json.ts";
import type { TranscriptFormat } from "./format.ts";

const MAX_JSON_BYTES = 1 << 20;

/** Says why a file cannot be read, and names no path. */
export class UnreadableError extends Error {}

interface Listing {
  modified: number;
  folders: string[];
  /** By the id in their names. */
  files: Map<string, string>;
}

/** One agent's home. A path from a hook is untrusted, so only regular files inside it are ever opened. */
export class HomeDirectory {
  readonly path: string;
  readonly format: TranscriptFormat;
  readonly #listings = new Map<string, Listing>();
  #realPath: string | undefined;

  constructor(path: string, format: TranscriptFormat) {
    this.path = resolve(path);
    this.format = format;
  }

  /** Where a recorded path, perhaps from another machine, would be here. */
  locate(recordedPath: string): string | undefined {
    if (!recordedPath.endsWith(".jsonl")) return undefined;
    if (resolve(recordedPath).startsWith(this.path + sep)) return resolve(recordedPath);
    const parts = recordedPath.split(/[\\/]/);
    const folder = parts.findLastIndex((part) => this.format.folders.includes(part));
    return folder === -1 ? undefined : join(this.path, ...parts.slice(folder));
  }

  /** The file with this session or thread id in its name. */
  find(
    id: string,
    folders = this.format.folders.map((folder) => join(this.path, folder)),
  ): string | undefined {
    for (const folder of folders) {
      const listing = this.#list(folder);
      const found = listing && (listing.files.get(id) ?? this.find(id, listing.folders));
      if (found) return found;
    }
    return undefined;
  }

  /** Every transcript, in no order. Links are not followed. */
  allFiles(): string[] {
    const files: string[] = [];
    const folders = this.format.folders.map((folder) => join(this.path, folder));
    for (const folder of folders) {
      for (const entry of entriesOf(folder)) {
        if (entry.isDirectory()) folders.push(join(folder, entry.name));
        else if (/\.jsonl(?:\.record)?$/.test(entry.name)) files.push(join(folder, entry.name));
      }
    }
    return files;
  }

  /** Runs `use` on the open file. Throws `UnreadableError`. */
  withFile<Result>(path: string, use: (descriptor: number, size: number) => Result): Result {
    let descriptor: number | undefined;
    try {
      const real = realpathSync.native(path);
      if (!this.#holds(real)) throw new UnreadableError("it is outside the agent's home");
      // Without O_NONBLOCK, opening a named pipe would wait for a writer.
      descriptor = openSync(real, constants.O_RDONLY | constants.O_NONBLOCK | constants.O_NOFOLLOW);
      const stats = fstatSync(descriptor);
      if (!stats.isFile()) throw new UnreadableError("it is not a regular file");
      return use(descriptor, stats.size);
    } catch (error) {
      const { code } = error as NodeJS.ErrnoException;
      if (!code) throw error;
      throw new UnreadableError(code === "ENOENT" ? "it does not exist" : `it cannot be read (${code})`);
    } finally {
      if (descriptor !== undefined) closeSync(descriptor);
    }
  }

  readonly readJson = (path: string): unknown => {
    try {
      return this.withFile(path, (file, size) =>
        size > MAX_JSON_BYTES ? undefined : parseJson(readFileSync(file, "utf8")),
      );
    } catch {
      return undefined;
    }
  };

  /** The home itself may be a link, which is followed again before anything is refused. */
  #holds(real: string): boolean {
    if (this.#realPath && real.startsWith(this.#realPath)) return true;
    this.#realPath = realpathSync.native(this.path) + sep;
    return real.startsWith(this.#realPath);
  }

  #list(folder: string): Listing | undefined {
    const modified = statOf(folder)?.mtimeMs;
    const known = this.#listings.get(folder);
    if (modified === undefined || known?.modified === modified) return known;
    const listing: Listing = { modified, folders: [], files: new Map() };
    for (const entry of entriesOf(folder)) {
      const id = this.format.idInName(entry.name);
      if (entry.isDirectory()) listing.folders.unshift(join(folder, entry.name));
      else if (id !== undefined) listing.files.set(id, join(folder, entry.name));
    }
    this.#listings.set(folder, listing);
    return listing;
  }
}

export function statOf(path: string): Stats | undefined {
  try {
    return statSync(path, { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}

export function entriesOf(folder: string): Dirent[] {
  try {
    return statOf(folder) ? readdirSync(folder, { withFileTypes: true }) : [];
  } catch {
    return [];
  }
}
