/** What an earlier command stored was masked by its own settings, and those of this one may be stricter. */
import type { Database } from "./database.ts";

const CONTENT = {
  scope_own: ["summary", "error"],
  session: ["title", "cwd", "project"],
};

/** `screen` gives a text as it may be kept. Nothing of what it takes out stays in the file. */
export function screenStore(database: Database, screen: (text: string) => string | undefined): void {
  const paths = database.all<{ path: string }>("SELECT path FROM location WHERE kind = 'transcript'");
  // A path names the project's folder, and is of use only whole.
  const lost = paths.map(({ path }) => path).filter((path) => screen(path) === undefined);
  database.run("DELETE FROM location WHERE path IN (SELECT value FROM json_each(?))", JSON.stringify(lost));
  const changed = database.transaction(() =>
    Object.entries(CONTENT).flatMap(([table, columns]) =>
      columns.filter((column) => {
        const changes = database
          .all<{ text: string }>(`SELECT DISTINCT ${column} AS text FROM ${table} WHERE ${column} NOT NULL`)
          .map(({ text }) => [text, screen(text) ?? null])
          .filter(([before, after]) => before !== after);
        database.run(
          `WITH change AS MATERIALIZED (SELECT value ->> 0 AS old, value ->> 1 AS new FROM json_each(?))
           UPDATE ${table} SET ${column} = new FROM change WHERE ${column} = old`,
          JSON.stringify(changes),
        );
        return changes.length > 0;
      }),
    ),
  );
  if (changed.length + lost.length > 0) database.exec("VACUUM; PRAGMA wal_checkpoint(TRUNCATE)");
}
