import { atLeast, costOf, grouped } from "./figures.ts";
import { printable } from "./terminal-text.ts";
import { totalOf, type UsageRow } from "./usage-table.ts";

const HEADINGS = ["Agent", "Model", "Runs", "Retried", "Failed tools", "Input", "Cached", "Output", "Cost"];

function cellsOf(row: UsageRow): string[] {
  const noTokens = row.calls_without_usage > 0 && row.input_tokens + row.output_tokens === 0;
  const tokens = (count = 0): string =>
    noTokens ? "?" : atLeast(row, "calls_without_usage") + grouped(count);
  const hasCalls = row.cost_usd !== undefined || row.calls_without_cost > 0;
  const noEvidence = row.runs > 0 && row.runs === row.runs_without_retry_evidence;
  return [
    row.agent,
    printable(row.model ?? (hasCalls ? "(model not recorded)" : "(no model call)")),
    grouped(row.runs),
    noEvidence ? "?" : (row.runs_without_retry_evidence > 0 ? "≥" : "") + grouped(row.retried_runs),
    grouped(row.failed_tools),
    tokens(row.input_tokens),
    tokens(row.cache_read_tokens),
    tokens(row.output_tokens),
    costOf(row) ?? "?",
  ];
}

export function renderUsage(rows: readonly UsageRow[]): string {
  const table = [HEADINGS, ...[...rows, totalOf(rows)].map(cellsOf)];
  const widths = HEADINGS.map((_, column) => Math.max(...table.map((cells) => cells[column]?.length ?? 0)));
  const pad = (cell: string, column: number): string =>
    column < 2 ? cell.padEnd(widths[column] ?? 0) : cell.padStart(widths[column] ?? 0);
  const lines = table.map((cells) => cells.map(pad).join("  "));
  return `${lines.join("\n")}\n`;
}
