import { hash } from "node:crypto";
import { type SessionRef, sessionKey } from "../core/signals.ts";
import type { Database } from "./database.ts";
import { keyOfSession } from "./open.ts";

const OF_SESSION = "session = (SELECT key FROM session WHERE agent = ? AND session_id = ? AND tenant = ?)";

/** What one destination has accepted, whichever command sent it. */
export class Ledger {
  readonly #database: Database;
  readonly #key: number;

  /** `destination` is equal for equal destinations, such as a collector's whole URL. */
  constructor(database: Database, destination: string) {
    const sql =
      "INSERT INTO destination (name) VALUES (?) ON CONFLICT DO UPDATE SET name = name RETURNING key";
    this.#database = database;
    this.#key = (database.all<{ key: number }>(sql, hash("sha256", destination))[0] as { key: number }).key;
  }

  /** By session key: the stamp that a session's files had when all of it had been delivered. */
  stamps(): Map<string, string> {
    const rows = this.#database.all<Required<SessionRef> & { stamp: string }>(
      `SELECT agent, session_id AS sessionId, tenant, stamp
       FROM bookmark JOIN session ON key = session WHERE destination = ?`,
      this.#key,
    );
    return new Map(rows.map((row) => [sessionKey(row), row.stamp]));
  }

  spanIdsOf({ agent, sessionId, tenant = "" }: SessionRef): Set<string> {
    const sql = `SELECT lower(hex(span_id)) AS id FROM delivery WHERE destination = ? AND ${OF_SESSION}`;
    return new Set(
      this.#database.all<{ id: string }>(sql, this.#key, agent, sessionId, tenant).map(({ id }) => id),
    );
  }

  /** With `stamp`, nothing more of that version of the session's files is left to send. */
  accept(session: SessionRef, spanIds: readonly string[], stamp?: string): void {
    const database = this.#database;
    database.transaction(() => {
      const keys = [this.#key, keyOfSession(database, session)];
      database.run(
        "INSERT OR IGNORE INTO delivery SELECT ?, ?, unhex(value) FROM json_each(?)",
        ...keys,
        JSON.stringify(spanIds),
      );
      if (stamp !== undefined) database.run("REPLACE INTO bookmark VALUES (?, ?, ?)", ...keys, stamp);
    });
  }
}
