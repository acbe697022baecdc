/** Secrets that show only when a list of strings is read as a whole: the lines of a file, or a command's arguments. */
import { MASKED } from "./notes.ts";
import { findSpans } from "./scan.ts";
import type { Span } from "./span.ts";
import { replaceSpans } from "./text.ts";

/** A command's first argument is its program. */
const PROGRAM = /^[\w./-]{1,128}$/;

/** The parts of each item that lie within the secrets of the joined text. `quote` goes around each item. */
function spansByItem(items: readonly string[], quote: string, between: string): Span[][] {
  const separator = quote + between + quote;
  const spans = findSpans(quote + items.join(separator) + quote)?.sort((a, b) => a.start - b.start);
  if (!spans) return [];
  let next = 0;
  let from = quote.length;
  return items.map((item) => {
    const to = from + item.length;
    const own: Span[] = [];
    for (let span = spans[next]; span && span.start < to; span = spans[++next]) {
      const part = { start: Math.max(0, span.start - from), end: Math.min(span.end, to) - from };
      if (part.end > part.start && item.slice(part.start, part.end) !== MASKED) own.push(part);
      if (span.end > to) break;
    }
    from = to + separator.length;
    return own;
  });
}

/** The strings with which a list opens, as far as they may be kept. */
export function leadingStrings(items: readonly unknown[], room: number): string[] {
  const strings: string[] = [];
  let size = 0;
  for (const item of items) {
    if (typeof item !== "string" || size > 2 * room) break;
    strings.push(item);
    size += item.length + 1;
  }
  return strings;
}

/** Returns `undefined` if the list holds no secret. */
export function maskList(items: readonly string[]): { items: string[]; secrets: number } | undefined {
  const asLines = spansByItem(items, "", "\n");
  const asArguments = PROGRAM.test(items[0] ?? "") ? spansByItem(items, '"', ", ") : [];
  if (![...asLines, ...asArguments].some((own) => own.length > 0)) return undefined;
  const masked = items.map((item, index) =>
    replaceSpans(item, [...(asLines[index] ?? []), ...(asArguments[index] ?? [])]),
  );
  return {
    items: masked.map(({ text }) => text),
    secrets: masked.reduce((sum, { secrets }) => sum + secrets, 0),
  };
}
