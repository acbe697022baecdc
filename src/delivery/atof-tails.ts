import { closeSync, openSync, readdirSync, readSync, rmSync, statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import type { ScopeEvent } from "../core/events.ts";
import { isObject, parseJson } from "../core/json.ts";
import { recoverLines } from "../journal/file-tail.ts";
import { statePath } from "../state/layout.ts";
import { removeDrafts, replaceFileSync } from "../state/private-file.ts";
import { readStored } from "../state/stored-json.ts";

const FORMAT = 1;
const LINE_START = '{"kind":"';

/** Lines for the records after the checkpoint lie nowhere before this offset of this file. */
export interface Tail {
  readonly path: string;
  readonly inode: string;
  readonly offset: number;
}

/** Where the ATOF lines since the checkpoint lie. After a crash, those files themselves say which events they have. */
export class AtofTails {
  readonly #path: string;
  readonly #written = new Set<string>();
  #tails: readonly Tail[];

  /** `target` is the file of this start, which may be an earlier one under a new name. */
  constructor(state: string, target?: string) {
    this.#path = statePath(state, "atofTails");
    removeDrafts(state, basename(this.#path));
    const stored = readStored<{ format: number; tails: Tail[] }>(this.#path, FORMAT)?.tails ?? [];
    this.#tails = stored.flatMap((tail) => whereNow(tail, target));
    for (const { path, offset } of this.#tails) this.#recall(path, offset);
  }

  /** Looks in the whole of the files, and of `others`. */
  recallAll(others: readonly string[] = []): void {
    for (const path of new Set([...this.#tails.map((tail) => tail.path), ...others])) this.#recall(path, 0);
  }

  /** Whether the event was written before the restart. It answers once for each. */
  wasWritten(event: ScopeEvent): boolean {
    if (this.#written.size === 0) return false;
    const { uuid } = event.kind === "end" ? event.start : event;
    return this.#written.delete(`${event.kind} ${uuid}`);
  }

  /** No further event can be one that was written before the restart. */
  recovered(): void {
    this.#written.clear();
  }

  /** To be called before the first line goes to a file. It counts after a crash once it is saved. */
  add(path: string): void {
    const isKnown = (tail: Tail): boolean =>
      this.#tails.some((known) => known.path === tail.path && known.inode === tail.inode);
    this.#tails = [...this.#tails, ...tailOf(path).filter((tail) => !isKnown(tail))];
  }

  save(): void {
    this.replace(this.#tails);
  }

  replace(tails: readonly Tail[]): void {
    replaceFileSync(this.#path, JSON.stringify({ format: FORMAT, tails }));
    this.#tails = tails;
  }

  /** A checkpoint covers every event, so the next start has nothing to look for. */
  clear(): void {
    try {
      rmSync(this.#path, { force: true });
    } catch {
      // The next start then looks in vain, which does no harm.
    }
  }

  #recall(path: string, offset: number): void {
    for (const [line] of recoverLines(path, offset)) {
      const event = parseJson(line);
      if (isObject(event)) this.#written.add(`${event.scope_category ?? event.kind} ${event.uuid}`);
    }
  }
}

/** The end of a regular file, or nothing. */
export function tailOf(path: string): Tail[] {
  const stats = statSync(path, { bigint: true, throwIfNoEntry: false });
  return stats?.isFile() ? [{ path, inode: String(stats.ino), offset: Number(stats.size) }] : [];
}

/** A file that has moved is looked for in its own folder, and at `target`, to which it may have been copied. */
function whereNow(tail: Tail, target: string | undefined): Tail[] {
  const { path, inode, offset } = tail;
  const [now] = tailOf(path);
  // A shorter file was emptied in place, as logrotate can do.
  if (now?.inode === inode) return [now.offset < offset ? { ...tail, offset: 0 } : tail];
  const renamed = tailsIn(dirname(path)).filter((other) => other.inode === inode && other.path !== target);
  return [...renamed, ...(target === undefined ? [] : tailOf(target))]
    .filter((other) => hasLineAt(other.path, offset))
    .map((other) => ({ ...other, offset }));
}

function tailsIn(folder: string): Tail[] {
  try {
    const files = readdirSync(folder, { withFileTypes: true }).filter((entry) => entry.isFile());
    return files.flatMap(({ name }) => tailOf(join(folder, name)));
  } catch {
    return [];
  }
}

/** Inodes are used again, and a torn last line is cut off, so a file must show that it is ours to mend. */
function hasLineAt(path: string, offset: number): boolean {
  let fd: number | undefined;
  try {
    fd = openSync(path, "r+");
    const bytes = Buffer.alloc(LINE_START.length);
    const found = bytes.toString("latin1", 0, readSync(fd, bytes, 0, bytes.length, offset)).trimStart();
    return found !== "" && LINE_START.startsWith(found);
  } catch {
    return false;
  } finally {
    if (fd !== undefined) closeSync(fd);
  }
}
