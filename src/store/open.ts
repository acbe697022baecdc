import { closeSync, openSync } from "node:fs";
import type { SessionRef } from "../core/signals.ts";
import { privateDirectory } from "../state/directory.ts";
import { statePath } from "../state/layout.ts";
import { PRIVATE } from "../state/private-file.ts";
import { checkFormat } from "../state/stored-json.ts";
import { Database } from "./database.ts";
import { STORE_FORMAT, TABLES } from "./schema.ts";

const PATIENCE_MS = 30_000;

/** Without a state directory, the store is temporary. */
export function openDatabase(state: string | undefined): Database {
  const path = state === undefined ? "" : statePath(privateDirectory(state), "store");
  // SQLite gives its other files this one's mode.
  if (path) closeSync(openSync(path, "a", PRIVATE));
  const database = new Database(path, PATIENCE_MS);
  database.exec("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL");
  const formatOf = (): number | undefined =>
    database.all<{ user_version: number }>("PRAGMA user_version")[0]?.user_version;
  if (formatOf() === 0) {
    database.transaction(() => {
      if (formatOf() === 0) database.exec(`${TABLES}; PRAGMA user_version = ${STORE_FORMAT}`);
    });
  }
  checkFormat(path, formatOf(), STORE_FORMAT);
  return database;
}

/** The number by which other tables name a session. */
export function keyOfSession(database: Database, { agent, sessionId, tenant = "" }: SessionRef): number {
  const sql = `INSERT INTO session (agent, session_id, tenant) VALUES (?, ?, ?)
    ON CONFLICT DO UPDATE SET agent = agent RETURNING key`;
  return (database.all<{ key: number }>(sql, agent, sessionId, tenant)[0] as { key: number }).key;
}
