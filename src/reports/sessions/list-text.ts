import { basename } from "node:path";
import { parseTime } from "../../core/time.ts";
import { grouped } from "../../exporters/figures.ts";
import { money } from "../../exporters/rounding.ts";
import { printable } from "../../exporters/terminal-text.ts";
import { fit, wrapped } from "../../exporters/text-width.ts";
import type { History } from "../history.ts";
import { projectNames } from "../projects.ts";
import { type Column, fitTable } from "../table.ts";
import { dayOf, minuteOf } from "../zone.ts";
import { spanOf } from "./findings-text.ts";
import type { ListOptions, SessionList, SessionSummary } from "./list.ts";
import { whyNoSession } from "./lookup.ts";

/** Below this width, the other columns are shortened to leave room for the title. */
const WIDE = 110;
const NARROW_PROJECT = 10;

export const costText = ({ cost_usd, calls_without_cost }: SessionSummary): string =>
  cost_usd === undefined ? "?" : (calls_without_cost ? "≥" : "") + money(cost_usd);

export function renderSessions(
  history: History,
  { sessions, matched }: SessionList,
  { search, width = Number.POSITIVE_INFINITY }: ListOptions & { readonly width?: number } = {},
): string {
  const sentence = (text: string): string[] => wrapped(printable(text), width);
  if (matched === 0) {
    const why = search
      ? `No session has "${search}" in a prompt, a command or an error. Of a very long one, only the start is searched.`
      : `Nothing to list: ${whyNoSession(history)}.`;
    return `${sentence(why).join("\n")}\n`;
  }
  const { zone } = history.window;
  const isNarrow = width < WIDE;
  const thisYear = dayOf(Date.now() * 1000, zone).slice(0, "2027-".length);
  function dateOf({ last_active_at }: SessionSummary): string {
    const at = parseTime(last_active_at) ?? 0;
    return isNarrow ? dayOf(at, zone).replace(thisYear, "") : minuteOf(at, zone);
  }
  const names = projectNames(sessions.flatMap(({ project }) => project ?? []));
  function projectOf({ project = "" }: SessionSummary): string {
    const name = printable(names.get(project) ?? "");
    return isNarrow && name.length > NARROW_PROJECT ? fit(basename(name), NARROW_PROJECT) : name;
  }
  function timeOf({ active_ms }: SessionSummary): string {
    if (active_ms === undefined) return "?";
    return isNarrow ? spanOf(active_ms).replace(/ \d+s| /, "") : spanOf(active_ms);
  }
  const agents = new Set(sessions.map(({ agent }) => agent));
  const saysAgentOnce = isNarrow && agents.size === 1 && sessions.length > 1;
  // The first word tells the agents apart.
  const agentOf = ({ agent }: SessionSummary): string =>
    isNarrow ? agent.replace(/-(?:code|cli)$/, "") : agent;
  const whole = { isText: true, isWhole: true };
  const columns: Column<SessionSummary>[] = [
    { heading: "Id", cell: ({ id }) => id, ...whole },
    { heading: "Date", cell: dateOf, ...whole },
    { heading: "Project", cell: projectOf, isText: true },
    ...(saysAgentOnce ? [] : [{ heading: "Agent", cell: agentOf, ...whole }]),
    { heading: "Title", cell: ({ title = "" }) => title, isText: true },
    { heading: "Active", cell: timeOf },
    { heading: "Cost", cell: costText },
    { heading: "Fails", cell: ({ failures }) => grouped(failures) },
  ];
  const note = [
    sessions.length < matched &&
      `These are ${grouped(sessions.length)} of ${grouped(matched)} sessions; --limit 0 lists all.`,
    saysAgentOnce && `The agent is ${[...agents]}.`,
  ]
    .filter(Boolean)
    .join(" ");
  return `${[...fitTable(columns, sessions, width), ...(note ? ["", ...sentence(note)] : [])].join("\n")}\n`;
}
