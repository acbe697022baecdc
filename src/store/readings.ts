/** What a reading of a session's files changes about the earlier ones. Files grow, and may lose their beginning. */
import type { Micros } from "../core/events.ts";
import type { SessionUpdate } from "./batch.ts";
import { isCutOff } from "./merge.ts";
import type { ScopeRow } from "./rows.ts";
import type { ScopeTable, StoredSession } from "./scope-table.ts";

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
  const [earlier] = database.all<{ read_from: Micros; read_to: Micros }>(
    "SELECT read_from, read_to FROM session WHERE key = ? AND read_to NOT NULL",
    key,
  );
  const isOld = (row: ScopeRow): boolean => (row.end_at ?? 0) <= (earlier?.read_to ?? 0) + ROUNDING;
  const isTrimmed =
    earlier !== undefined &&
    (earlier.read_from < (readFrom ?? 0) || rows.some((row) => isOld(row) && isRestOfRun(table, row)));
  const whole = rows.findLast(({ role }) => role === "session");
  if (whole)
    database.run(
      `UPDATE session SET read_from = min(?2, coalesce(read_from, ?2)), read_to = max(?3, coalesce(read_to, 0))
       WHERE key = ?1`,
      ...[key, isTrimmed ? 0 : readFrom, whole.end_at],
    );
  if (!isTrimmed) return rows;
  // What is left of a run that has lost its beginning looks new, but is stored already in a better form.
  return rows.filter((row) => {
    if (!isOld(row)) return true;
    const stored = table.find(row);
    if (stored) return isCutOff(stored);
    return (
      row.call_key !== undefined || (row.role === "llm" && row.input_tokens === undefined && isCutOff(row))
    );
  });
}

/** A run that no earlier reading found, inside one that it did. */
function isRestOfRun(table: ScopeTable, row: ScopeRow): boolean {
  if (row.role !== "run" || table.find(row)) return false;
  const around = "role = 'run' AND source = 'files' AND start_at <= ? AND end_at >= ?";
  return table.where(around, row.start_at, row.end_at).length > 0;
}
