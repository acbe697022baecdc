/** Brings an earlier import's bookmarks up to date with the files and with this release. */
import { basename } from "node:path";
import type { Micros } from "../core/events.ts";
import { isObject } from "../core/json.ts";
import { LineSplitter } from "../core/lines.ts";
import { parseTime } from "../core/time.ts";
import type { Bookmarks } from "./bookmark.ts";
import { FileBytes } from "./file-bytes.ts";
import { type HomeDirectory, UnreadableError } from "./home-directory.ts";
import { parseRow } from "./rows.ts";

/** A file may be moved when its session is archived, and a project folder may be renamed. */
export function movedBookmarks(earlier: Bookmarks, paths: readonly string[]): Bookmarks {
  const arrived = new Map(paths.filter((path) => !earlier[path]).map((path) => [basename(path), path]));
  const stayed = new Set(paths);
  return Object.fromEntries(
    Object.entries(earlier).map(([path, bookmark]) => [
      stayed.has(path) ? path : (arrived.get(basename(path)) ?? path),
      bookmark,
    ]),
  );
}

/** Release 0.1.0 got nothing out of the session, and this one may. */
export const wasPassedOver = (bookmarks: Bookmarks): boolean =>
  Object.values(bookmarks).every(({ step, taken }) => step === undefined && taken === 0);

/**
 * Gives steps to the bookmarks of release 0.1.0. It read `bytes` of the session's files in all, and those were
 * their earliest rows. If a file is gone they cannot be told, and the bookmarks stay as they are.
 */
export function addSteps(bookmarks: Bookmarks, bytes: number, home: HomeDirectory): void {
  const entries = Object.entries(bookmarks);
  if (entries.some(([, { step }]) => step !== undefined)) return;
  const rows = earliestRows(Object.keys(bookmarks), bytes, home);
  if (!rows) return;
  const counts = new Map<string, number>();
  for (const { path } of rows) counts.set(path, (counts.get(path) ?? 0) + 1);
  for (const [path, bookmark] of entries) {
    const finishedAt = bookmark.taken === 0 ? [] : (bookmark.finishedAt ?? []);
    const count = bookmark.taken === 0 ? 0 : Math.max(counts.get(path) ?? 0, ...finishedAt);
    Object.assign(bookmark, { step: count + finishedAt.length, taken: 0, finishedAt });
  }
}

export function timeAt(paths: readonly string[], bytes: number, home: HomeDirectory): Micros | undefined {
  return earliestRows(paths, bytes, home)?.at(-1)?.at;
}

/** As many as fill `bytes`, in order of time. There is no answer if a file cannot be read. */
function earliestRows(
  paths: readonly string[],
  bytes: number,
  home: HomeDirectory,
): { at: Micros; path: string }[] | undefined {
  try {
    const rows = paths.flatMap((path) => [...rowsOf(path, home)].map((row) => ({ ...row, path })));
    let left = bytes;
    return rows
      .sort((a, b) => a.at - b.at)
      .filter((row) => {
        left -= row.bytes;
        // A row was read even if its newline had not come.
        return left >= -1;
      });
  } catch (error) {
    if (error instanceof UnreadableError) return undefined;
    throw error;
  }
}

function* rowsOf(path: string, home: HomeDirectory): Generator<{ at: Micros; bytes: number }> {
  const file = new FileBytes(path, home, { start: 0 });
  const splitter = new LineSplitter();
  let at = 0;
  for (let isLast = false; !isLast; ) {
    const chunk = file.read();
    if (chunk === "replaced") return;
    isLast = chunk.isLast;
    for (const line of [...splitter.push(chunk.bytes), ...(isLast ? splitter.end() : [])]) {
      const row = parseRow(line ?? "");
      at = Math.max(at, (isObject(row) && parseTime(row.timestamp)) || 0);
      yield { at, bytes: Buffer.byteLength(line ?? "") + 1 };
    }
  }
}
