/** Brings an earlier import's bookmarks up to date with the files and with this release. */
import { basename } from "node:path";
import type { Micros } from "../core/events.ts";
import { isObject } from "../core/json.ts";
import { LineSplitter } from "../core/lines.ts";
import { parseTime } from "../core/time.ts";
import type { Bookmark, Bookmarks } from "./bookmark.ts";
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
  let rows: { at: Micros; bytes: number; bookmark: Bookmark }[];
  try {
    rows = entries.flatMap(([path, bookmark]) =>
      [...rowsOf(path, home)].map((row) => ({ ...row, bookmark })),
    );
  } catch (error) {
    if (error instanceof UnreadableError) return;
    throw error;
  }
  const counts = new Map<Bookmark, number>();
  let left = bytes;
  for (const row of rows.sort((a, b) => a.at - b.at)) {
    // A row was read even if its newline had not come.
    if (row.bytes - 1 > left) break;
    left -= row.bytes;
    counts.set(row.bookmark, (counts.get(row.bookmark) ?? 0) + 1);
  }
  for (const [, bookmark] of entries) {
    const finishedAt = bookmark.taken === 0 ? [] : (bookmark.finishedAt ?? []);
    const count = bookmark.taken === 0 ? 0 : Math.max(counts.get(bookmark) ?? 0, ...finishedAt);
    Object.assign(bookmark, { step: count + finishedAt.length, taken: 0, finishedAt });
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
