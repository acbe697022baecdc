/** The store's format. It is users' data, so a released one changes only through a migration. Times are microseconds. */
import { LEDGER_TABLES } from "./ledger-tables.ts";
import type { ScopeRow } from "./rows.ts";

export const STORE_FORMAT = 1;
/** The name under which the ledger keeps how far the store itself has read the agents' files. */
export const STORE_DESTINATION = "store";

type Columns = Partial<Record<keyof ScopeRow, "TEXT" | "INTEGER" | "REAL" | "BLOB">>;

/** What differs from scope to scope, besides its end, which is kept as a duration. */
export const OWN_COLUMNS = {
  role: "TEXT",
  id: "BLOB",
  start_at: "INTEGER",
  input_tokens: "INTEGER",
  output_tokens: "INTEGER",
  cache_read_tokens: "INTEGER",
  cache_write_tokens: "INTEGER",
  cache_write_1h_tokens: "INTEGER",
  reasoning_tokens: "INTEGER",
  cost_usd: "REAL",
  time_to_first_token_ms: "REAL",
  approval_wait_ms: "REAL",
  parent: "BLOB",
  run: "BLOB",
  trace_id: "BLOB",
  run_seq: "INTEGER",
  turn_seq: "INTEGER",
  subagent_id: "TEXT",
  call_key: "INTEGER",
  summary: "TEXT",
  error: "TEXT",
} satisfies Columns;

/** What many scopes have in common. Keeping each combination once makes the store a third smaller. */
export const SHARED_COLUMNS = {
  name: "TEXT",
  source: "TEXT",
  outcome: "TEXT",
  start_inferred: "TEXT",
  end_inferred: "TEXT",
  history_missing: "TEXT",
  attempt_index: "INTEGER",
  attempts: "INTEGER",
  llm_retries: "INTEGER",
  exit_code: "INTEGER",
  rule: "TEXT",
  provider: "TEXT",
  purpose: "TEXT",
  finish_reason: "TEXT",
  http_status: "INTEGER",
  service_tier: "TEXT",
  web_searches: "INTEGER",
  inference_geo: "TEXT",
  cost_reported: "INTEGER",
  partial_usage: "INTEGER",
} satisfies Record<Exclude<keyof ScopeRow, keyof typeof OWN_COLUMNS | "end_at">, string>;

const declared = (columns: object): string =>
  Object.entries(columns)
    .map((column) => column.join(" "))
    .join();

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
CREATE TABLE scope_own (
  session INTEGER NOT NULL,
  shared INTEGER NOT NULL,
  duration INTEGER,
  ${declared(OWN_COLUMNS)},
  PRIMARY KEY (session, role, id)
) WITHOUT ROWID;

CREATE TABLE scope_shared (key INTEGER PRIMARY KEY, ${declared(SHARED_COLUMNS)});

CREATE VIEW scope AS SELECT scope_own.*, start_at + duration AS end_at, ${Object.keys(SHARED_COLUMNS)}
FROM scope_own LEFT JOIN scope_shared ON key = shared;

${LEDGER_TABLES}`;
