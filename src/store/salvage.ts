import { type Database, isDamage } from "./database.ts";
import { KEY_BITS, keyOf } from "./keys.ts";
import { STORE_DESTINATION } from "./schema.ts";

/** A range of keys is halved down to this size, which holds a session or two even in a large store. */
const SMALLEST_RANGE = 2 ** (KEY_BITS - 14);

function succeeds(work: () => void): boolean {
  try {
    work();
    return true;
  } catch (error) {
    // A damaged schema shows as a table or column that is missing.
    if (isDamage(error) || (error as { code?: unknown }).code === "SQLITE_ERROR") return false;
    throw error;
  }
}

/** Copies what can be read of a damaged store into an empty one. Damage costs only the sessions that it touches. */
export function salvage(damagedPath: string, database: Database): void {
  // The first lets a file be read that is shorter than its header says.
  database.exec("PRAGMA writable_schema = ON; PRAGMA main.synchronous = OFF");
  if (!succeeds(() => database.exec(`ATTACH '${damagedPath.replaceAll("'", "''")}' AS damaged`))) return;
  const tables = database.all<{ name: string; columns: string }>(
    `SELECT name, (SELECT group_concat(name) FROM pragma_table_info(own.name, 'main')) AS columns
     FROM main.sqlite_schema own WHERE type = 'table' ORDER BY name = 'destination' DESC`,
  );
  for (const { name, columns } of tables) {
    const has = (column: string): boolean => columns.split(",").includes(column);
    const key = has("session") ? "session" : "key";
    // With the destination given, the range is sought rather than scanned for.
    const destinations = has("destination") ? "destination IN (SELECT key FROM main.destination) AND" : "";
    const copy = (condition: string): boolean =>
      succeeds(() =>
        database.exec(`INSERT OR IGNORE INTO main.${name} SELECT * FROM damaged.${name} ${condition}`),
      );
    const copyRange = (from: number, size: number): void => {
      if (
        copy(`WHERE ${destinations} ${key} >= ${from} AND ${key} < ${from + size}`) ||
        size === SMALLEST_RANGE
      )
        return;
      copyRange(from, size / 2);
      copyRange(from + size / 2, size / 2);
    };
    if (!copy("")) copyRange(0, 2 ** KEY_BITS);
  }
  // With no bookmarks of its own, the store reads the agents' files again.
  database.exec(`DELETE FROM main.bookmark WHERE destination = ${keyOf(STORE_DESTINATION)};
    UPDATE main.session SET read_from = NULL, read_to = NULL WHERE key NOT IN (SELECT session FROM main.scope_own);
    DETACH damaged`);
}
