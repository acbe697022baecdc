/** A usage report as a table for people, or as CSV. */
import { parseTime } from "../core/time.ts";
import { duration, grouped } from "../exporters/figures.ts";
import { shortId } from "../exporters/gist.ts";
import { money, rounded } from "../exporters/rounding.ts";
import { printable } from "../exporters/terminal-text.ts";
import { wrapped } from "../exporters/text-width.ts";
import { unpricedLines } from "../exporters/unpriced.ts";
import { csvOf } from "./csv.ts";
import type { FilterOptions } from "./filters.ts";
import { projectNames } from "./projects.ts";
import { type Column, fitTable } from "./table.ts";
import { DEFAULT_DAYS, isOfTools, type UsageReport } from "./usage.ts";
import { isPeriod, type UsageKey, type UsageKeys } from "./usage-keys.ts";
import { USAGE_FIELDS, type UsageFigures } from "./usage-sums.ts";
import { TOOL_FIELDS, type ToolFigures } from "./usage-tools.ts";
import { minuteOf, zoneNamed } from "./zone.ts";

export interface UsageStyle extends FilterOptions {
  /** In columns. Without it, nothing is cut. */
  readonly width?: number;
}

/** What is absent is unknown if something is lacking, and else there was nothing to count. */
function figure(value: number | undefined, lacking: number, format: (value: number) => string): string {
  if (value === undefined) return lacking > 0 ? "?" : "-";
  return (lacking > 0 ? "≥" : "") + format(value);
}

/** A call whose usage is partial lacks only output. */
const input = (row: UsageFigures, count: number | undefined): string =>
  figure(count, row.calls_without_usage - row.calls_with_partial_usage, rounded);

const USAGE_COLUMNS: readonly Column<UsageFigures>[] = [
  { heading: "Runs", cell: (row) => grouped(row.runs), priority: 7 },
  { heading: "Calls", cell: (row) => grouped(row.llm_calls), priority: 3 },
  {
    heading: "Retries",
    cell: (row) => figure(row.llm_retries, row.runs_without_retry_evidence, grouped),
    priority: 4,
  },
  { heading: "Failed runs", cell: (row) => grouped(row.failed_runs), priority: 2 },
  { heading: "Failed tools", cell: (row) => grouped(row.failed_tools), priority: 5 },
  { heading: "Input", cell: (row) => input(row, row.input_tokens), priority: 9 },
  { heading: "Cached", cell: (row) => input(row, row.cache_read_tokens), priority: 6 },
  { heading: "Cache writes", cell: (row) => input(row, row.cache_write_tokens), priority: 1 },
  {
    heading: "Output",
    cell: (row) => figure(row.output_tokens, row.calls_without_usage, rounded),
    priority: 8,
  },
  { heading: "Cost", cell: (row) => figure(row.cost_usd, row.calls_without_cost, money) },
];

const time = (millis: number | undefined): string => (millis === undefined ? "-" : duration(millis * 1000));
const percent = (rate: number): string => `${(rate * 100).toFixed(1)}%`;

const TOOL_COLUMNS: readonly Column<ToolFigures>[] = [
  { heading: "Calls", cell: (row) => grouped(row.tool_calls) },
  { heading: "Failed", cell: (row) => figure(row.failure_rate, row.tools_without_outcome, percent) },
  { heading: "Blocked", cell: (row) => grouped(row.blocked_tools), priority: 1 },
  { heading: "Median", cell: (row) => time(row.median_ms), priority: 4 },
  { heading: "95th", cell: (row) => time(row.p95_ms), priority: 3 },
  { heading: "Approval wait", cell: (row) => time(row.approval_wait_ms), priority: 2 },
];

function tableOf<Figures>(
  { by, rows, total }: { by: readonly UsageKey[]; rows: readonly (UsageKeys & Figures)[]; total: Figures },
  columns: readonly Column<Figures>[],
  width: number | undefined,
): string[] {
  const projects = projectNames(rows.flatMap(({ project }) => project ?? []));
  const names: Partial<Record<UsageKey, (value: string) => string | undefined>> = {
    project: (path) => projects.get(path),
    session: shortId,
  };
  const keyColumns = by.map(
    (key, index): Column<UsageKeys & Figures> => ({
      heading: key === "week" ? "Week of" : key.charAt(0).toUpperCase() + key.slice(1),
      cell(row) {
        const value = row[key];
        if (row === total) return index === 0 ? "Total" : "";
        return value === undefined ? "(none)" : (names[key]?.(value) ?? value);
      },
      isText: true,
      isWhole: isPeriod(key),
    }),
  );
  return fitTable([...keyColumns, ...columns], [...rows, total as UsageKeys & Figures], width);
}

function periodText(
  { since, until }: UsageReport,
  style: UsageStyle,
  shown: (time?: string, back?: number) => string,
): string {
  if (style.since === undefined && style.until === undefined)
    return `in the last ${DEFAULT_DAYS} days, since ${shown(since)}`;
  const ends = [
    since && `${until ? "from" : "since"} ${shown(since)}`,
    until && `${since ? "to" : "until"} ${shown(until, 1)}`,
  ];
  return ends.filter(Boolean).join(" ") || "at any time";
}

/** `style` has the filters that the report was made with. */
export function renderUsageReport(report: UsageReport, style: UsageStyle = {}): string {
  const { width, agent, project, tz } = style;
  const zone = zoneNamed(tz);
  /** Midnight is shown as the day that it begins, or with `back` the day that it ends. */
  function shown(time?: string, back = 0): string {
    const at = parseTime(time) ?? 0;
    return minuteOf(at, zone).endsWith("00:00") ? minuteOf(at - back, zone).slice(0, 10) : minuteOf(at, zone);
  }
  const prose = (lines: string[]): string[] => lines.flatMap((line) => wrapped(printable(line), width));
  if (report.looked_in) {
    const places = `Found no sessions in ${report.looked_in.join(", ")}.`;
    return `${prose([places, "Use an agent and ask again, or say where its files are with --agent-home DIR."]).join("\n")}\n`;
  }
  const subject = [
    isOfTools(report) ? "tool calls" : "usage",
    agent && `of ${agent}`,
    project && `in the project ${project}`,
    periodText(report, style, shown),
    tz && `(${tz})`,
  ]
    .filter(Boolean)
    .join(" ");
  const table = isOfTools(report)
    ? tableOf(report, TOOL_COLUMNS, width)
    : tableOf(report, USAGE_COLUMNS, width);
  const isEmpty = report.rows.length === 0;
  const marks = table.join("");
  const notes = [
    ...(!isEmpty && /≥| \?/.test(marks)
      ? ["≥ marks a lower bound and ? an unknown figure, where a record or a price is lacking."]
      : []),
    ...(isOfTools(report) ? [] : unpricedLines(report.unpriced)),
    ...(report.older_since && (isEmpty || style.since === undefined)
      ? [
          `There is older usage, from ${shown(report.older_since).slice(0, 10)} on. Add --since all to see it.`,
        ]
      : []),
  ];
  const blocks = isEmpty
    ? [prose([`Found no ${subject}.`, ...notes])]
    : [prose([subject.charAt(0).toUpperCase() + subject.slice(1)]), table, prose(notes)];
  return `${blocks.flatMap((lines) => lines.join("\n") || []).join("\n\n")}\n`;
}

/** The rows with their exact figures, and no total. */
export function usageCsv(report: UsageReport): string {
  return isOfTools(report)
    ? csvOf([...report.by, ...TOOL_FIELDS], report.rows)
    : csvOf([...report.by, ...USAGE_FIELDS], report.rows);
}
