/** Secrets under a column's heading: in CSV, in the tables of Markdown and database clients, and in SQL's `INSERT`. */
import { GAP, GUTTER, LINE_START, MARGIN } from "./lines.ts";
import { looksChosen } from "./looks.ts";
import { isTelling, type Name, type Syntax } from "./secret-names.ts";
import { matchAt, matchesFrom, type Span, skip } from "./span.ts";

const HEADING = String.raw`[\w "'.\x60-]{0,48}`;
const DIVIDER = String.raw`[,;|│\t]`;
const BEFORE = new RegExp(`(?<=${LINE_START}(${GUTTER}(?:${HEADING}${DIVIDER}){0,24}) {0,48}["']?)`, "y");
const AFTER = new RegExp(String.raw`["']? {0,64}((?:${DIVIDER}${HEADING}){0,24})\r?(?=\n)`, "y");
const ROW = /\n([^\n]{1,2048})(?=\n|$)/y;
const NUMBERED = /^ *\d+[\t→:]|^[+-]/;
const RULE = new RegExp(`^${MARGIN}[-+=|: ─┼├┤]+\r?$`);

/** A cell, less its padding and quotes, if it looks like a password. */
function secretCell(cell: string, at: number): Span[] {
  const [, lead = "", value = ""] = /^([\s"'`]*)([^\s"'`]*)[\s"'`]*$/.exec(cell) ?? [];
  const start = at + lead.length;
  return looksChosen(value) ? [{ start, end: start + value.length }] : [];
}

function column(text: string, { start, end }: Name): Span[] {
  const rest = matchAt(AFTER, text, end);
  const before = rest && matchAt(BEFORE, text, start)?.[1];
  const divider = before?.at(-1) ?? rest?.[1]?.[0];
  if (!rest || typeof before !== "string" || divider === undefined) return [];
  // In source code, a list with an item on each line ends its lines with commas.
  if (/[,;]\s*$/.test(rest[0]) || (/[,;]/.test(divider) && /^\s+[^\s\d]/.test(before))) return [];
  const index = before.split(divider).length - 1;
  const width = index + (rest[1] ?? "").split(divider).length;
  const spans: Span[] = [];
  // Another heading ends the table, so that no row is read for many headings.
  for (const row of matchesFrom(ROW, text, end + rest[0].length)) {
    const line = row[1] ?? "";
    const cells = line.split(divider);
    if (spans.length === 0 && RULE.test(line)) continue;
    const gutter = index === 0 ? (NUMBERED.exec(line)?.[0].length ?? 0) : 0;
    const cell = cells[index]?.slice(gutter) ?? "";
    const isHeading = /pass|secret|token|key|pw|auth|cred/i.test(cell) && !/\d{2}|\d\D/.test(cell);
    if (cells.length !== width || isHeading) break;
    const offset = cells.slice(0, index).reduce((sum, { length }) => sum + length + 1, 1 + gutter);
    spans.push(...secretCell(cell, row.index + offset));
  }
  return spans;
}

const ALIGNED_HEADING = /(?<=(?:^|\n)([A-Z_ -]{1,200} {2}))[A-Z_-]+(?: {2}[A-Z_ -]{0,200})?(?=\n)/y;

/** A table whose columns are kept apart by spaces alone, under headings in capitals. */
function aligned(text: string, { start }: Name): Span[] {
  const offset = matchAt(ALIGNED_HEADING, text, start)?.[1]?.length;
  const spans: Span[] = [];
  if (offset === undefined) return spans;
  for (const row of matchesFrom(ROW, text, ALIGNED_HEADING.lastIndex)) {
    const cell = /^ (\S*[^\sA-Z_-]\S*)/.exec(row[1]?.slice(offset - 1, offset + 256) ?? "")?.[1];
    if (cell === undefined) break;
    spans.push(...secretCell(cell, row.index + 1 + offset));
  }
  return spans;
}

const INSERT = /(?<=INTO [\w."`]{1,64} ?\(([\w\s,"`]{0,512}))/iy;
const VALUES = new RegExp(String.raw`[\w\s,"\x60]{0,512}\)${GAP}VALUES`, "iy");
const TUPLE = new RegExp(String.raw`,?${GAP}\(`, "y");
const ITEM = /\s{0,64}('(?:[^'\n]|''){0,1024}'|[^\s,()']{1,64}(?:\([^()\n]{0,128}\))?)\s{0,64}([,)])/dy;

function inserted(text: string, { start, end }: Name): Span[] {
  let at = skip(VALUES, text, end);
  const index = at > end ? matchAt(INSERT, text, start)?.[1]?.split(",").length : undefined;
  const spans: Span[] = [];
  while (index !== undefined && matchAt(TUPLE, text, at)) {
    at = TUPLE.lastIndex;
    for (let position = 1, isLast = false; !isLast; position++) {
      const item = matchAt(ITEM, text, at);
      const range = item?.indices?.[1];
      if (!item || !range) return spans;
      if (position === index && text[range[0]] === "'")
        spans.push({ start: range[0] + 1, end: range[1] - 1 });
      at = ITEM.lastIndex;
      isLast = item[2] === ")";
    }
  }
  return spans;
}

export const COLUMNS: Syntax = {
  follows: String.raw`["'\x60]? {0,64}(?:[;,](?=[\w "\x60])|[|│\t]|\)\s{0,32}VALUES)|  (?<=  \w{3,48}  )|["']?\r?\n(?<=(?:[,;|│\t]|  )[\w "'-]{3,48}\r?\n)`,
  find: (text, name) =>
    isTelling(name.secrecy) ? [...column(text, name), ...aligned(text, name), ...inserted(text, name)] : [],
};
