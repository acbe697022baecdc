/** The views that docs/store.md promises. A cast gives a computed column a declared type. */

const time = (column: string, name: string): string =>
  `CAST(strftime('%Y-%m-%dT%H:%M:%fZ', ${column} / 1000 / 1000.0, 'unixepoch') AS TEXT) AS ${name}`;
const id = (column: string, name: string): string =>
  `CAST(nullif(lower(hex(${column})), '') AS TEXT) AS ${name}`;

const scopeView = (name: string, role: string, columns: string): string => `
CREATE VIEW ${name} AS SELECT agent, session_id, project, ${id("id", "id")}, ${id("run", "run_id")},
  ${time("start_at", "started_at")}, CAST(duration / 1000.0 AS REAL) AS duration_ms, outcome, ${columns}
FROM session CROSS JOIN scope ON scope.session = key AND role = '${role}'`;

export const VIEWS = [
  `CREATE VIEW sessions AS SELECT agent, session_id, tenant, project, cwd, title,
     ${time("first_at", "started_at")}, ${time("last_at", "last_active_at")}
   FROM session WHERE first_at NOT NULL`,
  scopeView(
    "runs",
    "run",
    `${id("trace_id", "trace_id")}, run_seq, attempts, llm_retries, summary AS prompt, error`,
  ),
  scopeView(
    "llm_calls",
    "llm",
    `subagent_id, name AS model, provider, purpose, input_tokens, output_tokens, cache_read_tokens, cache_write_tokens,
     reasoning_tokens, cost_usd, partial_usage, error`,
  ),
  scopeView("tool_calls", "tool", "subagent_id, name AS tool, exit_code, approval_wait_ms, summary, error"),
].join(";\n");
