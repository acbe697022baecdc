/** The table by agent and model with which `import` ends. */
import { atLeast, costOf, grouped } from "../exporters/figures.ts";
import { money, rounded } from "../exporters/rounding.ts";
import { totalOf, type UsageRow } from "../exporters/usage-table.ts";
import { type Column, fitTable } from "./table.ts";

const hasCalls = (row: UsageRow): boolean => row.cost_usd !== undefined || row.calls_without_cost > 0;

function tokens(row: UsageRow, count: number | undefined, sign: string): string {
  const areUnknown = row.calls_without_usage > 0 && row.input_tokens + row.output_tokens === 0;
  return areUnknown ? "?" : sign + rounded(count ?? 0);
}

/** A partial call has all of its input. */
const inputSign = ({ calls_without_usage, partial_calls = 0 }: UsageRow): string =>
  calls_without_usage > partial_calls ? "≥" : "";

function retried({ runs, retried_runs, runs_without_retry_evidence: unknown }: UsageRow): string {
  if (unknown === 0) return grouped(retried_runs);
  return runs === unknown || retried_runs === 0 ? "?" : `≥${grouped(retried_runs)}`;
}

const COLUMNS: readonly Column<UsageRow>[] = [
  { heading: "Agent", cell: ({ agent }) => agent, isText: true, isWhole: true },
  {
    heading: "Model",
    cell: (row) => row.model ?? (hasCalls(row) ? "(model not recorded)" : "(no model call)"),
    isText: true,
  },
  { heading: "Runs", cell: ({ runs }) => grouped(runs), priority: 5 },
  { heading: "Retried", cell: retried, priority: 1 },
  { heading: "Failed tools", cell: ({ failed_tools }) => grouped(failed_tools), priority: 2 },
  { heading: "Input", cell: (row) => tokens(row, row.input_tokens, inputSign(row)), priority: 6 },
  { heading: "Cached", cell: (row) => tokens(row, row.cache_read_tokens, inputSign(row)), priority: 3 },
  {
    heading: "Output",
    cell: (row) => tokens(row, row.output_tokens, atLeast(row, "calls_without_usage")),
    priority: 7,
  },
  { heading: "Cost", cell: (row) => costOf(row, money) ?? (hasCalls(row) ? "?" : money(0)) },
];

export function renderUsage(rows: readonly UsageRow[], width?: number): string {
  return `${fitTable(COLUMNS, [...rows, totalOf(rows)], width).join("\n")}\n`;
}
