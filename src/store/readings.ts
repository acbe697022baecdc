/** What a reading of a session's files changes about the earlier ones. Files grow, and may lose their beginning. */
import type { Micros } from "../core/events.ts";
import type { SessionUpdate } from "./batch.ts";
import { isCutOff } from "./merge.ts";
import type { ScopeRow } from "./rows.ts";
import type { StoredSession } from "./scope-table.ts";

/** Rows are dated to the millisecond, and an end is moved a microsecond past its start. */
const ROUNDING = 999;

/** A request that has no answer yet has no id either, so the answer will not find its row. */
const UNANSWERED =
  "role = 'llm' AND source = 'files' AND end_inferred LIKE '%no_result_recorded%' AND coalesce(call_key, input_tokens) ISNULL";

/** Notes how far the reading has come, and gives those of its rows that are to be stored. */
export function rowsOfReading({ database, key, table }: StoredSession, update: SessionUpdate): ScopeRow[] {
  const { rows, readFrom } = update;
  if (update.beginsReading)
    database.run(
      `DELETE FROM scope_own WHERE session = ?1 AND role = 'llm'
       AND id IN (SELECT id FROM scope WHERE session = ?1 AND ${UNANSWERED} AND start_at >= ?2)`,
      key,
      readFrom,
    );
  const [trimmed] = database.all<{ read_to: Micros }>(
    "SELECT read_to FROM session WHERE key = ? AND read_from < ?",
    ...[key, readFrom],
  );
  const whole = rows.findLast(({ role }) => role === "session");
  if (whole)
    database.run(
      `UPDATE session SET read_from = min(?2, coalesce(read_from, ?2)), read_to = max(?3, coalesce(read_to, 0))
       WHERE key = ?1`,
      ...[key, readFrom, whole.end_at],
    );
  if (!trimmed) return rows;
  // What is left of a run that has lost its beginning looks new, but is stored already in a better form.
  return rows.filter((row) => {
    if ((row.end_at ?? 0) > trimmed.read_to + ROUNDING) return true;
    const stored = table.find(row);
    if (stored) return isCutOff(stored);
    return (
      row.call_key !== undefined || (row.role === "llm" && row.input_tokens === undefined && isCutOff(row))
    );
  });
}
