/** The store's format. It is users' data, so a released one changes only through a migration. Times are microseconds. */
import { LEDGER_TABLES } from "./ledger-tables.ts";

export const STORE_FORMAT = 1;

export const TABLES = `
CREATE TABLE session (
  key INTEGER PRIMARY KEY,
  agent TEXT NOT NULL,
  session_id TEXT NOT NULL,
  tenant TEXT NOT NULL,
  UNIQUE (session_id, agent, tenant)
);

${LEDGER_TABLES}`;
