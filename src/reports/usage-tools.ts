/** How often tools were called, how often they failed, and how long they took. */
import { during } from "./filters.ts";
import type { History } from "./history.ts";
import { scopesOf } from "./sql.ts";
import {
  groupsOf,
  type KeyColumns,
  keyColumns,
  sorted,
  type UsageKey,
  type UsageKeys,
} from "./usage-keys.ts";

export interface ToolFigures {
  tool_calls: number;
  failed_tools: number;
  blocked_tools: number;
  /** The failures among all calls, from 0 to 1. It is absent if no call's outcome is known. */
  failure_rate?: number;
  /** Of the running time, which leaves out any wait for approval. */
  median_ms?: number;
  p95_ms?: number;
  /** The sum, over the calls whose source shows a wait. */
  approval_wait_ms?: number;
  /** The failures are a lower bound if there are any. */
  tools_without_outcome: number;
}

export const TOOL_FIELDS: readonly (keyof ToolFigures)[] = [
  "tool_calls",
  "failed_tools",
  "blocked_tools",
  "failure_rate",
  "median_ms",
  "p95_ms",
  "approval_wait_ms",
  "tools_without_outcome",
];

export interface ToolSums {
  readonly rows: (UsageKeys & ToolFigures)[];
  readonly total: ToolFigures;
}

/** A call has a running time if it ran, and the agent showed both when it began and when it ended. */
const IS_TIMED = "outcome != 'blocked' AND coalesce(start_inferred, end_inferred) ISNULL";

const SUMS = `count(*) AS calls, sum(outcome IS 'error') AS failed, sum(outcome IS 'blocked') AS blocked,
  sum(coalesce(outcome, 'unknown') = 'unknown') AS unknown, sum(approval_wait_ms) AS waited,
  json_group_array(max(0, end_at - start_at - CAST(coalesce(approval_wait_ms, 0) * 1000 AS INTEGER)))
    FILTER (WHERE ${IS_TIMED}) AS times`;

type Sum = KeyColumns &
  Record<"calls" | "failed" | "blocked" | "unknown", number> & { waited: number | null; times: number[] };

function figuresOf(sums: readonly Sum[]): ToolFigures {
  const total = (name: "calls" | "failed" | "blocked" | "unknown" | "waited"): number =>
    sums.reduce((sum, each) => sum + (each[name] ?? 0), 0);
  const times = Float64Array.from(sums.flatMap((sum) => sum.times)).sort();
  const millis = (micros: number): number | undefined => (times.length > 0 ? micros / 1000 : undefined);
  const at = (index: number): number => times[index] ?? 0;
  return {
    tool_calls: total("calls"),
    failed_tools: total("failed"),
    blocked_tools: total("blocked"),
    failure_rate: total("calls") > total("unknown") ? total("failed") / total("calls") : undefined,
    median_ms: millis((at((times.length - 1) >> 1) + at(times.length >> 1)) / 2),
    p95_ms: millis(at(Math.ceil((times.length * 95) / 100) - 1)),
    approval_wait_ms: sums.some(({ waited }) => waited !== null) ? total("waited") : undefined,
    tools_without_outcome: total("unknown"),
  };
}

export function toolSums(history: History, by: readonly UsageKey[]): ToolSums {
  const { database, sessions, window } = history;
  const keys = keyColumns(history, by, { at: "start_at", model: "run_model", tool: "name" });
  const sums = database
    .all<Omit<Sum, "times"> & { times: string }>(
      `SELECT ${Object.entries(keys).map(([name, value]) => `${value} AS ${name}`)}, ${SUMS}
       FROM ${scopesOf(`${sessions} AND ${during(window, "first_at", "last_at")}`, by.includes("model"))}
       WHERE role = 'tool' AND ${during(window, "start_at")} GROUP BY ${Object.values(keys)}`,
    )
    .map((sum): Sum => ({ ...sum, times: JSON.parse(sum.times) }));
  const rows = groupsOf(sums, by, window.zone).map(({ keys, rows }) => ({ ...keys, ...figuresOf(rows) }));
  return { rows: sorted(rows, by, ({ tool_calls }) => tool_calls), total: figuresOf(sums) };
}
