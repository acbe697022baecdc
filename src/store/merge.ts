/** How two accounts of one scope become one row. Hooks know the times, and files the usage and the outcome. */
import type { ScopeRow } from "./rows.ts";

type Column = keyof ScopeRow;

const PLACE: readonly Column[] = ["id", "trace_id", "parent", "start_at", "start_inferred"];
const COUNTERS: readonly Column[] = ["run_seq", "attempt_index", "turn_seq"];
const END: readonly Column[] = ["end_at", "end_inferred"];
const RESULT: readonly Column[] = ["outcome", "error"];
const SPEND: readonly Column[] = [
  "input_tokens",
  "output_tokens",
  "cache_read_tokens",
  "cache_write_tokens",
  "cache_write_1h_tokens",
  "reasoning_tokens",
  "partial_usage",
  "cost_usd",
  "cost_reported",
];

/** The reasons that say only that the account stopped there. */
const CUT_OFF = /end_of_transcript|no_result_recorded|end_not_recorded|shutdown|silence|restarted/;

export const isCutOff = (row: ScopeRow): boolean => CUT_OFF.test(row.end_inferred ?? "");

/** An open scope may yet end, which a file that stops short does not disprove. */
function endRank(row: ScopeRow): number {
  if (row.end_at === undefined) return 2;
  if (isCutOff(row) || row.end_inferred === "not_marked_in_transcript") return Number(row.source !== "files");
  return row.end_inferred === undefined ? 4 : 3;
}

function outcomeRank(row: ScopeRow): number {
  if (row.outcome === undefined) return 0;
  if (row.outcome === "unknown") return 1;
  if (isCutOff(row)) return 2;
  // Files show a refusal as a failure, or as an interruption.
  return row.outcome === "blocked" ? 4 : 3;
}

const spendRank = (row: ScopeRow): number => (row.input_tokens === undefined ? 0 : row.partial_usage ? 1 : 2);

const better = (rank: (row: ScopeRow) => number, first: ScopeRow, second: ScopeRow): ScopeRow =>
  rank(second) > rank(first) ? second : first;

function take(row: ScopeRow, from: ScopeRow, columns: readonly Column[]): void {
  for (const column of columns) Object.assign(row, { [column]: from[column] });
}

/** What `second` has and `first` lacks is added to a copy of `first`. */
function filled(first: ScopeRow, second: ScopeRow): ScopeRow {
  const known = Object.entries(first).filter(([, value]) => value !== undefined);
  return { ...second, ...Object.fromEntries(known) };
}

export function merge(stored: ScopeRow, told: ScopeRow): ScopeRow {
  const isRereading = stored.source === "files" && told.source === "files";
  const [timed, other] = told.source === "hooks" || isRereading ? [told, stored] : [stored, told];
  const [informed, rest] =
    told.source === "files" || stored.source === "hooks" ? [told, stored] : [stored, told];
  const row = filled(informed, rest);
  row.source = stored.source === told.source ? told.source : "both";
  // A trimmed file counts from 0 again, and has lost the beginning of its first run.
  const begun = isRereading && stored.start_at < told.start_at ? stored : timed;
  take(row, begun, PLACE);
  row.summary = begun.summary ?? row.summary;
  take(row, isRereading ? stored : timed, COUNTERS);
  const ended = better(endRank, timed, other);
  take(row, ended, END);
  take(row, ended.end_at === undefined ? ended : better(outcomeRank, informed, rest), RESULT);
  take(row, better(spendRank, informed, rest), SPEND);
  row.run = timed.run ?? other.run;
  if (told.source === "files") row.history_missing = told.history_missing;
  if (row.role === "session") spanLives(row, stored, told);
  if (row.end_at !== undefined) row.end_at = Math.max(row.end_at, row.start_at + 1);
  return row;
}

/** A session runs from the start of its first life to the end of its last, and opens again when it is resumed. */
function spanLives(row: ScopeRow, stored: ScopeRow, told: ScopeRow): void {
  row.start_at = Math.min(stored.start_at, told.start_at);
  const isResumed = told.end_at === undefined && told.start_at >= (stored.end_at ?? 0);
  if (isResumed) take(row, told, [...END, ...RESULT]);
  else if (row.end_at !== undefined) row.end_at = Math.max(stored.end_at ?? 0, told.end_at ?? 0);
}
