/** A table that fits a terminal. */
import { printable } from "../exporters/terminal-text.ts";
import { fit, padEnd, padStart, widthOf } from "../exporters/text-width.ts";

export interface Column<Row> {
  readonly heading: string;
  readonly cell: (row: Row) => string;
  /** Text is set to the left and may be cut. Anything else is a figure, which is set to the right and never cut. */
  readonly isText?: boolean;
  /** Text that means nothing once it is cut, such as a date. */
  readonly isWhole?: boolean;
  /** A column that has one may be left out for want of room, the lowest first. */
  readonly priority?: number;
}

const GAP = "  ";
/** Text is cut to this width before a column is left out, and further only when none can be. */
const READABLE = 26;
const LEAST = 4;

/** The heading's line, and one for each row. Without a width, nothing is cut. */
export function fitTable<Row>(
  columns: readonly Column<Row>[],
  rows: readonly Row[],
  width = Number.POSITIVE_INFINITY,
): string[] {
  let shown = columns.map((column) => {
    const cells = [column.heading, ...rows.map((row) => printable(column.cell(row)))];
    return { ...column, cells, width: cells.reduce((most, cell) => Math.max(most, widthOf(cell)), 0) };
  });
  type Laid = (typeof shown)[number];
  const cutTo = (column: Laid, most: number): number =>
    Math.min(column.width, column.isText && !column.isWhole ? most : column.width);
  const fitsAt = (most: number): boolean =>
    shown.reduce((sum, column) => sum + GAP.length + cutTo(column, most), -GAP.length) <= width;

  const optional = shown.filter(({ priority }) => priority !== undefined);
  for (const column of optional.sort((a, b) => (a.priority ?? 0) - (b.priority ?? 0)))
    if (!fitsAt(READABLE)) shown = shown.filter((other) => other !== column);
  let most = width;
  while (most > LEAST && !fitsAt(most)) most--;

  return Array.from({ length: rows.length + 1 }, (_, line) =>
    shown
      .map((column) => {
        const [cell = "", room] = [column.cells[line], cutTo(column, most)];
        return column.isText ? padEnd(fit(cell, room), room) : padStart(cell, room);
      })
      .join(GAP)
      .trimEnd(),
  );
}
