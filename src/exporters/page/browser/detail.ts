/** Everything that the page knows of one scope. */
import type { Json, JsonObject } from "../../../core/events.ts";
import { formatTime } from "../../../core/time.ts";
import { atLeast, costOf, duration, grouped, timesOf } from "../../figures.ts";
import { printable } from "../../terminal-text.ts";
import type { MarkRow, ScopeRow } from "../rows.ts";
import { type Child, element, span } from "./dom.ts";
import { badgesOf, counted, nameOf, outcomeLabel, priceNotesOf } from "./labels.ts";

type Facts = Record<string, string | number | boolean | undefined>;

export function detailOf(row: ScopeRow): Child[] {
  const { outcome, usage, total_usage, cost_usd, total_cost_usd, ...others } = row.metadata;
  const { calls_without_usage, calls_without_cost, ...metadata } = others;
  const tokens = Object.entries(usage ?? total_usage ?? {}).map(([key, count]) => [
    key,
    atLeast(row.metadata, "calls_without_usage") + grouped(count),
  ]);
  const { id: session_id, tenant, attributes } = row.session ?? {};
  const holdsContent = document.documentElement.dataset.content === "true";
  return [
    element("h2", { class: row.role }, span("role", row.role), " ", span("name", nameOf(row))),
    element(
      "p",
      { class: "verdict" },
      outcomeLabel(outcome),
      span("", timesOf(row.duration, row.metadata).ran),
      ...badgesOf(row),
    ),
    row.error && section("Error", element("pre", { class: "failure" }, row.error)),
    row.input && section("Input", ...fieldsOf(row.input)),
    row.output && section("Output", ...fieldsOf(row.output)),
    factList(usage ? "Usage" : "Total usage", {
      ...Object.fromEntries(tokens),
      cost: costOf(row.metadata),
      calls_without_usage,
      calls_without_cost,
    }),
    ...priceNotesOf([row]),
    factList("Details", {
      started: formatTime(row.at).replace("T", " "),
      session_id,
      tenant,
      tool_call_id: row.toolCallId,
      ...metadata,
      uuid: row.uuid,
    }),
    attributes && factList("Attributes", attributes),
    row.marks && section("Marks", ...row.marks.map((mark) => markLine(mark, row))),
    row.omittedMarks !== undefined && note(`${counted(row.omittedMarks, "further mark")} not shown.`),
    !holdsContent && note("Prompts, arguments and results are left out. Add --content to include them."),
  ];
}

function section(title: string, ...children: Child[]): Child {
  return children.length > 0 && element("section", {}, element("h3", {}, title), ...children);
}

function note(text: string): HTMLElement {
  return element("p", { class: "note" }, text);
}

function factList(title: string, facts: Readonly<Facts>): Child {
  const known = Object.entries(facts).filter(([, value]) => value !== undefined);
  const cells = known.flatMap(([key, value]) => [
    element("dt", {}, printable(key)),
    element("dd", {}, printable(String(value))),
  ]);
  return known.length > 0 && section(title, element("dl", {}, ...cells));
}

/** Text is shown as it reads, rather than as an escaped JSON string, down to the fields of a result. */
function fieldsOf(data: JsonObject, prefix = ""): HTMLElement[] {
  const entries = Object.entries(data);
  if (entries.length > 50) return [element("pre", {}, textOf(data))];
  return entries.flatMap(([key, value]) => {
    const opens = prefix === "" && typeof value === "object" && value !== null && !Array.isArray(value);
    if (opens && Object.keys(value).length > 0) return fieldsOf(value, `${key}.`);
    return [element("h4", {}, printable(prefix + key)), element("pre", {}, textOf(value))];
  });
}

function textOf(value: Json): string {
  return typeof value === "string" && value !== "" ? value : JSON.stringify(value, null, 2);
}

function markLine({ name, at, data }: MarkRow, scope: ScopeRow): HTMLElement {
  const label = [span("", printable(name)), span("offset", `at ${duration(at - scope.at)}`)];
  if (!data) return element("div", { class: "mark-line" }, ...label);
  return element("details", { class: "mark-line" }, element("summary", {}, ...label), ...fieldsOf(data));
}
