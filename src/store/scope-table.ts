/** One session's rows in the table of scopes. */
import type { Database, SqlValue } from "./database.ts";
import type { ScopeRow } from "./rows.ts";
import { SCOPE_COLUMNS } from "./schema.ts";

const COLUMNS = Object.keys(SCOPE_COLUMNS) as (keyof ScopeRow)[];
const isId = (column: keyof ScopeRow): boolean => SCOPE_COLUMNS[column] === "BLOB";
const VALUES = `INTO scope VALUES (?, ${COLUMNS.map((column) => (isId(column) ? "unhex(?)" : "?"))})`;
const INSERT = `INSERT OR IGNORE ${VALUES}`;
const REPLACE = `REPLACE ${VALUES}`;
const SELECTED = COLUMNS.map((column) =>
  isId(column) ? `nullif(lower(hex(${column})), '') ${column}` : column,
);

export interface StoredSession {
  readonly database: Database;
  readonly key: number;
  readonly table: ScopeTable;
}

export class ScopeTable {
  readonly #database: Database;
  readonly #session: number;

  constructor(database: Database, session: number) {
    this.#database = database;
    this.#session = session;
  }

  /** False, with nothing changed, if its id is taken. */
  insert(row: ScopeRow): boolean {
    return this.#database.run(INSERT, ...this.#valuesOf(row)) > 0;
  }

  replace(row: ScopeRow): void {
    this.#database.run(REPLACE, ...this.#valuesOf(row));
  }

  find({ role, id }: ScopeRow): ScopeRow | undefined {
    return this.where("role = ? AND id = unhex(?)", role, id)[0];
  }

  where(condition: string, ...values: SqlValue[]): ScopeRow[] {
    const sql = `SELECT ${SELECTED} FROM scope WHERE session = ? AND ${condition}`;
    return this.#database
      .all<object>(sql, this.#session, ...values)
      .map(
        (row) => Object.fromEntries(Object.entries(row).filter(([, value]) => value !== null)) as ScopeRow,
      );
  }

  /** Removes each row whose id is a key, and gives what it held to the row whose id is the value. */
  supersede(successors: Readonly<Record<string, string>>): void {
    const values = [JSON.stringify(successors), this.#session];
    const moves = "WITH move AS MATERIALIZED (SELECT unhex(key) old, unhex(value) new FROM json_each(?))";
    this.#database.run(
      `${moves} DELETE FROM scope WHERE session = ? AND id IN (SELECT old FROM move)`,
      ...values,
    );
    for (const link of ["parent", "run"])
      this.#database.run(
        `${moves} UPDATE scope SET ${link} = new FROM move WHERE session = ? AND ${link} = old`,
        ...values,
      );
  }

  #valuesOf(row: ScopeRow): SqlValue[] {
    return [this.#session, ...COLUMNS.map((column) => row[column])];
  }
}
