import type { Database } from "./database.ts";

export const pagesOf = (database: Database): number =>
  database.all<{ page_count: number }>("PRAGMA page_count")[0]?.page_count ?? 0;

/**
 * Sessions arrive in no order of their keys, which leaves an eighth of each page empty. Packing rewrites the whole
 * store, so it waits for work that has doubled it, and then costs little beside that work.
 */
export function repackIfDoubled(database: Database, pagesBefore: number): void {
  try {
    if (pagesOf(database) > 2 * pagesBefore) database.exec("VACUUM");
  } catch {
    // The disk has no room for the copy, or another process is writing. The store is whole as it is.
  }
}
