/** Draws the lines of the waterfall, and the axis above them. */
import { costOf, duration, timesOf } from "../../figures.ts";
import { printable } from "../../terminal-text.ts";
import { type Child, element, placed, span } from "./dom.ts";
import { badgesOf, nameOf, outcomeLabel, tokensOf } from "./labels.ts";
import type { Scope } from "./sessions.ts";
import type { Timeline } from "./timeline.ts";

const TICKS = [0, 0.25, 0.5, 0.75];
/** Deeper scopes are drawn at this depth, so that their names stay in view. */
const MAX_INDENT = 12;

export interface LineState {
  readonly selected: boolean;
  /** Shown only because it holds a match. */
  readonly context: boolean;
  /** Absent when there is nothing to fold. */
  readonly expanded: boolean | undefined;
}

export function headingCells(timeline: Timeline): Child[] {
  const ticks = TICKS.map((position) => {
    const label = position === 0 ? "0" : duration(timeline.timeAt(position) - timeline.start);
    return placed(span("tick", label), position);
  });
  return [
    span("title", "Scope"),
    span("result", "Outcome"),
    span("figure", "Time"),
    span("figure tokens", "In / out"),
    span("figure cost", "Cost"),
    span("track", ...ticks),
  ];
}

/** Lies behind all lines, and shows where time is squeezed. */
export function backdropCells(timeline: Timeline): Child[] {
  const track = span("track", ...TICKS.map((position) => placed(span("rule"), position)));
  for (const { left, right } of timeline.pauses) track.append(placed(span("pause"), left, right));
  return [track];
}

export function scopeLine(
  { row, depth, children }: Scope,
  timeline: Timeline,
  state: LineState,
): HTMLElement {
  const { outcome, attempt_index, subagent_id } = row.metadata;
  const indent = span("indent");
  indent.style.setProperty("--depth", String(Math.min(depth, MAX_INDENT)));
  const title = span(
    "title",
    indent,
    span("twisty"),
    span("role", row.role),
    " ",
    span("name", nameOf(row)),
    ...badgesOf(row),
    state.expanded === false && span("badge", `+${children.length}`),
    row.role !== "session" && row.hint && span("hint", printable(row.hint)),
  );
  const bar = placed(span(`bar ${outcome}`), ...extent(timeline, row.at, row.at + row.duration));
  const marks = (row.marks ?? []).map(({ name, at }) =>
    placed(element("span", { class: "mark", title: printable(name) }), timeline.position(at)),
  );
  const attributes = {
    id: `scope-${row.id}`,
    class: `line ${row.role}`,
    role: "treeitem",
    "aria-level": depth + 1,
    "aria-selected": state.selected,
    "aria-expanded": state.expanded,
    "data-context": state.context,
    "data-again": Boolean(attempt_index),
    "data-delegated": subagent_id !== undefined,
  };
  return element(
    "div",
    attributes,
    title,
    span("result", outcomeLabel(outcome)),
    span("figure", timesOf(row.duration, row.metadata).ran),
    span("figure tokens", tokensOf(row)),
    span("figure cost", costOf(row.metadata)),
    span("track", bar, ...marks),
  );
}

/** Just outside the track is far enough, and keeps the lengths sane however close the zoom. */
function extent(timeline: Timeline, from: number, to: number): [number, number] {
  const clamp = (at: number): number => Math.max(-0.1, Math.min(1.1, timeline.position(at)));
  return [clamp(from), clamp(to)];
}
