import type { ScopeEnd, Usage } from "../core/events.ts";
import { addUsage, roundCost } from "../core/usage.ts";
import type { Exporter } from "./exporter.ts";
import { dollars, grouped } from "./figures.ts";
import { printable } from "./terminal-text.ts";

/** Keys are spelled as in ATOF. */
export interface UsageRow extends Usage {
  agent: string;
  /** Absent for runs that made no model call. */
  model?: string;
  runs: number;
  retried_runs: number;
  /** Runs for which the agent's files do not show whether a call was retried. */
  runs_without_retry_evidence: number;
  failed_tools: number;
  cost_usd?: number;
  calls_without_cost: number;
}

export interface UsageTable extends Exporter {
  rows(): UsageRow[];
}

function emptyRow(agent: string, model?: string): UsageRow {
  const counts = { runs: 0, retried_runs: 0, runs_without_retry_evidence: 0, failed_tools: 0 };
  return { agent, model, ...counts, input_tokens: 0, output_tokens: 0, calls_without_cost: 0 };
}

function addRow(sum: UsageRow, more: UsageRow): UsageRow {
  addUsage(sum, more);
  sum.runs += more.runs;
  sum.retried_runs += more.retried_runs;
  sum.runs_without_retry_evidence += more.runs_without_retry_evidence;
  sum.failed_tools += more.failed_tools;
  sum.calls_without_cost += more.calls_without_cost;
  if (more.cost_usd !== undefined) sum.cost_usd = roundCost((sum.cost_usd ?? 0) + more.cost_usd);
  return sum;
}

type Rows = Map<string, UsageRow>;

function rowIn(rows: Rows, agent: string, model: string | undefined): UsageRow {
  const key = `${agent}/${model ?? ""}`;
  const row = rows.get(key) ?? emptyRow(agent, model);
  rows.set(key, row);
  return row;
}

/** Sums by agent and model. A run and its tools count under the model of the run's first own call. */
export function usageTable(): UsageTable {
  const closed: Rows = new Map();
  const bySession = new Map<string, Rows>();
  const modelOfRun = new Map<string | undefined, string>();

  function closeSession({ sessionUuid, metadata }: ScopeEnd, rows: Rows): void {
    bySession.delete(sessionUuid);
    // Claude Code reports a cost for the whole session, which is one model's if no other was used.
    const [only, ...others] = [...rows.values()].filter((row) => row.output_tokens > 0);
    if (
      only &&
      others.length === 0 &&
      metadata.total_cost_usd !== undefined &&
      !metadata.calls_without_cost
    ) {
      Object.assign(only, { cost_usd: metadata.total_cost_usd, calls_without_cost: 0 });
    }
    for (const row of rows.values()) addRow(rowIn(closed, row.agent, row.model), row);
  }

  return {
    name: "table",
    export(end): void {
      if (end.kind !== "end" || end.start.role === "tool" || end.start.role === "turn") return;
      const { start, metadata, sessionUuid, runUuid } = end;
      const rows = bySession.get(sessionUuid) ?? new Map();
      bySession.set(sessionUuid, rows);
      if (start.role === "session") closeSession(end, rows);
      if (start.role === "llm") {
        const isOwn = runUuid && metadata.purpose === undefined && metadata.subagent_id === undefined;
        if (isOwn && start.model && !modelOfRun.has(runUuid)) modelOfRun.set(runUuid, start.model);
        if (!metadata.usage) return;
        const row = addUsage(rowIn(rows, metadata.agent_kind, start.model), metadata.usage) as UsageRow;
        if (metadata.cost_usd === undefined) row.calls_without_cost++;
        else row.cost_usd = (row.cost_usd ?? 0) + metadata.cost_usd;
      }
      if (start.role !== "run") return;
      const row = rowIn(rows, metadata.agent_kind, modelOfRun.get(runUuid));
      modelOfRun.delete(runUuid);
      row.runs++;
      row.failed_tools += metadata.failed_tools ?? 0;
      if (metadata.retried) row.retried_runs++;
      if (metadata.retried === undefined) row.runs_without_retry_evidence++;
    },
    rows(): UsageRow[] {
      const all: Rows = new Map();
      for (const rows of [closed, ...bySession.values()]) {
        for (const row of rows.values()) addRow(rowIn(all, row.agent, row.model), row);
      }
      return [...all].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, row]) => row);
    },
  };
}

const HEADINGS = ["Agent", "Model", "Runs", "Retried", "Failed tools", "Input", "Cached", "Output", "Cost"];

function cellsOf(row: UsageRow): string[] {
  const atLeast = (gaps: number): string => (gaps > 0 ? "≥" : "");
  const noEvidence = row.runs > 0 && row.runs === row.runs_without_retry_evidence;
  return [
    row.agent,
    printable(row.model ?? (row.agent === "Total" ? "" : "(no model call)")),
    grouped(row.runs),
    noEvidence ? "?" : atLeast(row.runs_without_retry_evidence) + grouped(row.retried_runs),
    grouped(row.failed_tools),
    grouped(row.input_tokens),
    grouped(row.cache_read_tokens ?? 0),
    grouped(row.output_tokens),
    row.cost_usd === undefined ? "?" : atLeast(row.calls_without_cost) + dollars(row.cost_usd),
  ];
}

export function renderUsage(rows: readonly UsageRow[]): string {
  const total = rows.reduce(addRow, emptyRow("Total"));
  const table = [HEADINGS, ...[...rows, total].map(cellsOf)];
  const widths = HEADINGS.map((_, column) => Math.max(...table.map((cells) => cells[column]?.length ?? 0)));
  const pad = (cell: string, column: number): string =>
    column < 2 ? cell.padEnd(widths[column] ?? 0) : cell.padStart(widths[column] ?? 0);
  const lines = table.map((cells) => cells.map(pad).join("  "));
  if (total.calls_without_cost > 0)
    lines.push("Cost leaves out models with no known price; --prices FILE supplies them.");
  return `${lines.join("\n")}\n`;
}
