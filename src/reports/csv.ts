import { printable } from "../exporters/terminal-text.ts";

type Cell = string | number | undefined;

/** A spreadsheet takes text that begins so for a formula, quoted or not. */
const FORMULA = /^\s*[=+\-@＝＋－＠]/;

function fieldOf(cell: Cell): string {
  if (typeof cell !== "string") return String(cell ?? "");
  const text = printable(cell);
  // Where the separator is a semicolon, one in the text begins a cell.
  const inert = text
    .split(";")
    .map((part) => (FORMULA.test(part) ? `'${part}` : part))
    .join(";");
  return /[",;]/.test(inert) ? `"${inert.replaceAll('"', '""')}"` : inert;
}

/** One line for the names, and one for each row. What is unknown is an empty field. */
export function csvOf<Name extends string>(
  names: readonly Name[],
  rows: readonly Partial<Record<Name, Cell>>[],
): string {
  const lines = [names, ...rows.map((row) => names.map((name): Cell => row[name]))];
  return lines.map((cells) => `${cells.map(fieldOf).join()}\n`).join("");
}
