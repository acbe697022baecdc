/** Stores batches. The same rows may come any number of times, and from either source first. */
import type { Micros } from "../core/events.ts";
import type { SessionUpdate } from "./batch.ts";
import type { Database } from "./database.ts";
import { isCutOff, merge } from "./merge.ts";
import { keyOfSession } from "./open.ts";
import { projectOf } from "./project.ts";
import type { ScopeRow } from "./rows.ts";
import { ScopeTable } from "./scope-table.ts";
import { ROW_DELAY, twinsOf } from "./twins.ts";

/** All of the updates are stored, or none. It throws if the store stays locked or the disk is full. */
export function writeUpdates(database: Database, updates: readonly SessionUpdate[]): void {
  database.transaction(() => {
    for (const update of updates) {
      const key = keyOfSession(database, update.session);
      if (update.rows.length > 0) writeRows(database, key, update);
      writeFacts(database, key, update);
    }
  });
}

function writeRows(database: Database, key: number, { rows, readFrom }: SessionUpdate): void {
  const table = new ScopeTable(database, key);
  const [trimmed] = database.all<{ read_to: Micros }>(
    "SELECT read_to FROM session WHERE key = ? AND read_from < ?",
    key,
    readFrom,
  );
  for (const row of rows) {
    // What is left of a run whose beginning was trimmed away looks new, and is stored already in a better form.
    const isRemnant = trimmed !== undefined && (row.end_at ?? 0) <= trimmed.read_to;
    if (!(isRemnant && row.call_id === undefined) && table.insert(row)) continue;
    const [stored] = table.where("role = ? AND id = unhex(?)", row.role, row.id);
    if (stored && (!isRemnant || isCutOff(stored))) table.replace(merge(stored, row));
  }
  const whole = rows.findLast(({ role, source }) => role === "session" && source === "files");
  if (whole)
    database.run(
      "UPDATE session SET read_from = min(?2, coalesce(read_from, ?2)), read_to = max(?3, coalesce(read_to, 0)) WHERE key = ?1",
      ...[key, readFrom, whole.end_at],
    );

  const first = rows.reduce((at, row) => Math.min(at, row.start_at), Number.POSITIVE_INFINITY);
  const last = rows.reduce((at, row) => Math.max(at, row.end_at ?? row.start_at), 0);
  const [session] = database.all<{ has_hooks: number }>(
    `UPDATE session SET first_at = min(?2, coalesce(first_at, ?2)), last_at = max(?3, coalesce(last_at, 0)),
       has_hooks = max(?4, coalesce(has_hooks, 0)) WHERE key = ?1 RETURNING has_hooks`,
    ...[key, first, last, Number(rows.some(({ source }) => source === "hooks"))],
  );
  if (session?.has_hooks) joinTwins(table, first - ROW_DELAY, last + ROW_DELAY);
  if (rows.some(({ role }) => role === "run"))
    database.run(
      `UPDATE session SET title = (SELECT summary FROM scope
         WHERE session = ?1 AND role = 'run' AND summary NOT NULL ORDER BY start_at LIMIT 1) WHERE key = ?1`,
      key,
    );
}

/** The hooks' id is kept, since a gateway may have more to store under it. */
function joinTwins(table: ScopeTable, from: number, to: number): void {
  const near = (condition: string): ScopeRow[] =>
    table.where(`${condition} AND start_at <= ? AND coalesce(end_at, start_at) >= ?`, to, from);
  const filed = near("source = 'files'");
  if (filed.length === 0) return;
  const successors: Record<string, string> = {};
  for (const [hooked, twins] of twinsOf(
    near("(source = 'hooks' OR source = 'both' AND role = 'run')"),
    filed,
  )) {
    // It keeps its source, so that the next reading of the files finds it again.
    table.replace(twins.reduce((row, twin) => ({ ...merge(row, twin), source: row.source }), hooked));
    for (const { id } of twins) successors[id] = hooked.id;
  }
  if (Object.keys(successors).length > 0) table.supersede(successors);
}

function writeFacts(database: Database, key: number, update: SessionUpdate): void {
  const { cwd } = update;
  if (cwd !== undefined)
    database.run(
      "UPDATE session SET cwd = ?, project = ? WHERE key = ? AND cwd ISNULL",
      cwd,
      projectOf(cwd),
      key,
    );
  // A session has one transcript, which may move, and any number of traces.
  if (update.transcript) database.run("DELETE FROM location WHERE session = ? AND kind = 'transcript'", key);
  for (const kind of ["transcript", "atof"] as const)
    if (update[kind])
      database.run("INSERT OR IGNORE INTO location VALUES (?, ?, ?)", key, kind, update[kind]);
}
