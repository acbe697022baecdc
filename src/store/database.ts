/** The one module that knows the SQLite driver. */
import Driver from "libsql";

/** The driver aborts the process on a boolean, and cuts text at a NUL. */
export type SqlValue = string | number | null | undefined;

export class Database {
  readonly #driver: Driver.Database;
  readonly #statements = new Map<string, Driver.Statement>();

  /** A call waits `patienceMs` for another process's write, and blocks this thread meanwhile. */
  constructor(path: string, patienceMs: number) {
    this.#driver = new Driver(path, { timeout: patienceMs });
  }

  /** For statements that take no values. */
  exec(sql: string): void {
    this.#driver.exec(sql);
  }

  run(sql: string, ...values: SqlValue[]): void {
    this.#prepared(sql).run(values);
  }

  all<Row>(sql: string, ...values: SqlValue[]): Row[] {
    return this.#prepared(sql).all(values) as Row[];
  }

  /** All of `work` is kept, or none. It takes the write lock at once, so that it cannot fail for it halfway. */
  transaction<Result>(work: () => Result): Result {
    if (this.#driver.inTransaction) return work();
    this.exec("BEGIN IMMEDIATE");
    try {
      const result = work();
      this.exec("COMMIT");
      return result;
    } finally {
      // A full disk has rolled it back already.
      if (this.#driver.inTransaction) this.exec("ROLLBACK");
    }
  }

  close(): void {
    this.#driver.close();
  }

  #prepared(sql: string): Driver.Statement {
    const statement = this.#statements.get(sql) ?? this.#driver.prepare(sql);
    this.#statements.set(sql, statement);
    return statement;
  }
}

export function isDamage(error: unknown): boolean {
  return /^SQLITE_(?:CORRUPT|NOTADB)/.test(String((error as { code?: unknown } | undefined)?.code));
}
