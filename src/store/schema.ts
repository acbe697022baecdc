/** The store's format. It is users' data, so a released one changes only through a migration. Times are microseconds. */
import { LEDGER_TABLES } from "./ledger-tables.ts";
import type { ScopeRow } from "./rows.ts";

export const STORE_FORMAT = 1;
/** The name under which the ledger keeps how far the store itself has read the agents' files. */
export const STORE_DESTINATION = "store";

export const SCOPE_COLUMNS: Readonly<Record<keyof ScopeRow, "TEXT" | "INTEGER" | "REAL" | "BLOB">> = {
  role: "TEXT",
  id: "BLOB",
  start_at: "INTEGER",
  end_at: "INTEGER",
  name: "TEXT",
  outcome: "TEXT",
  input_tokens: "INTEGER",
  output_tokens: "INTEGER",
  cache_read_tokens: "INTEGER",
  cache_write_tokens: "INTEGER",
  cache_write_1h_tokens: "INTEGER",
  reasoning_tokens: "INTEGER",
  cost_usd: "REAL",
  cost_reported: "INTEGER",
  partial_usage: "INTEGER",
  http_status: "INTEGER",
  provider: "TEXT",
  service_tier: "TEXT",
  web_searches: "INTEGER",
  inference_geo: "TEXT",
  purpose: "TEXT",
  finish_reason: "TEXT",
  time_to_first_token_ms: "REAL",
  approval_wait_ms: "REAL",
  exit_code: "INTEGER",
  rule: "TEXT",
  attempts: "INTEGER",
  llm_retries: "INTEGER",
  history_missing: "TEXT",
  parent: "BLOB",
  run: "BLOB",
  run_seq: "INTEGER",
  attempt_index: "INTEGER",
  turn_seq: "INTEGER",
  subagent_id: "TEXT",
  call_id: "TEXT",
  source: "TEXT",
  start_inferred: "TEXT",
  end_inferred: "TEXT",
  summary: "TEXT",
  error: "TEXT",
};

export const TABLES = `
CREATE TABLE session (
  key INTEGER PRIMARY KEY,
  agent TEXT NOT NULL,
  session_id TEXT NOT NULL,
  tenant TEXT NOT NULL,
  cwd TEXT,
  project TEXT,
  title TEXT,
  first_at INTEGER,
  last_at INTEGER,
  -- The stretch of time that the agent's files have told of.
  read_from INTEGER,
  read_to INTEGER,
  has_hooks INTEGER,
  UNIQUE (session_id, agent, tenant)
);

-- Where a session's content can be read. The kind is 'transcript' or 'atof'.
CREATE TABLE location (
  session INTEGER NOT NULL,
  kind TEXT NOT NULL,
  path TEXT NOT NULL,
  PRIMARY KEY (session, kind, path)
) WITHOUT ROWID;

-- The key keeps a session's model calls side by side, so that a sum reads no other rows.
CREATE TABLE scope (
  session INTEGER NOT NULL,
  ${Object.entries(SCOPE_COLUMNS).map((column) => column.join(" "))},
  PRIMARY KEY (session, role, id)
) WITHOUT ROWID;

${LEDGER_TABLES}`;
