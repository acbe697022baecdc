/** Syntaxes that put a secret near its name, but that code and prose use as well. The value decides. */
import { NEXT_ARGUMENT } from "./assignments.ts";
import { BREAK, GAP, LINE_START, MARGIN, QUOTE } from "./lines.ts";
import { looksChosen, looksGenerated } from "./looks.ts";
import type { Syntax } from "./names.ts";
import { looksThePart, type Secrecy, secrecyOf } from "./secret-names.ts";
import { groupAt, matchAt, type Span, skip, textOf } from "./span.ts";

/** The value is the first group of `after`. With `known`, the syntax says more than the name does. */
function doubtful(before: string, after: string, known?: Secrecy): Syntax {
  const lead = new RegExp(`(?<=${before})`, "iy");
  const value = new RegExp(after, "diy");
  return {
    follows: after,
    find(text, { start, end, secrecy }): Span | undefined {
      const span = groupAt(value, text, end);
      if (!span || !matchAt(lead, text, start)) return undefined;
      const found = textOf(text, span);
      const isName = secrecyOf(found) !== "none" && /^[A-Za-z_.-]+\d{0,3}$/.test(found);
      const fits =
        (known ?? secrecy) === "certain"
          ? looksChosen(found)
          : looksGenerated(found) && looksThePart(found, secrecy);
      return fits && !isName ? span : undefined;
    },
  };
}

const STRING = String.raw`${QUOTE}([^\s"'\\]{6,512})${QUOTE}`;
const WORD = String.raw`([^\s"'\\|│,;(){}<>]{6,512})`;

const LIST_OPENING = String.raw`(?:${QUOTE})? ?[=:](?: ?\[(?=${GAP}${QUOTE})|(?=${BREAK}${MARGIN}- ))`;
const LIST = new RegExp(LIST_OPENING, "y");
const ITEM = new RegExp(
  String.raw`,?${GAP}(?:- (?:${QUOTE})?|${QUOTE})([^\s"'\\]{1,512})(?:${QUOTE})?`,
  "dy",
);

/** Several secrets under one name, as in `api_keys: ["…", "…"]`. */
const list: Syntax = {
  follows: LIST_OPENING,
  find(text, { end, secrecy }): Span[] {
    const spans: Span[] = [];
    for (
      let item = groupAt(ITEM, text, skip(LIST, text, end));
      item;
      item = groupAt(ITEM, text, ITEM.lastIndex)
    ) {
      const value = textOf(text, item);
      if (secrecy === "faint" || !looksGenerated(value)) break;
      spans.push(item);
    }
    return spans;
  },
};

export const LOOSE_SYNTAXES: readonly Syntax[] = [
  list,
  // A tuple, and a fallback
  doubtful(QUOTE, NEXT_ARGUMENT + STRING),
  doubtful("", String.raw`(?:${QUOTE}[)\]])? (?:\|\||\?[?:]|or) ${STRING}`),
  // A user's name and password, as in `auth=("bob", "…")`
  doubtful(
    "",
    String.raw`(?<=auth|credentials?)(?:\(| ?= ?\()(?:${QUOTE})?[\w@.-]{1,64}(?:${QUOTE})?, ?${STRING}\)`,
    "certain",
  ),
  // Prose and Markdown, a directive with a quoted value, a block of Ruby, and Terraform's plan of a change
  doubtful(
    "",
    String.raw`(?: is:?|:\*\*|\*\*(?::| {1,32}\|)|\x60(?::| {1,32}\|)) {1,32}[\x60"']?([^\s"'\x60\\|]{5,512}[^\s"'\x60\\|.,])`,
  ),
  doubtful("", String.raw`(?: {1,32}|${QUOTE}\) \{ | {1,64}= "[^"\n]{0,128}" -> )${STRING}`),
  // A value on the next line
  doubtful("", `:${BREAK}${MARGIN}(?<=  )${WORD}(?<!:)(?:$|${BREAK})`),
  // `setPassword("…")`
  doubtful("", String.raw`\(${STRING}\)`),
  // A row of a table, a line of a settings file, or a constant of C
  doubtful(
    String.raw`(?:${LINE_START}${MARGIN}(?:#define |\w{1,16}_(?:param|header) |echo ["'])?|[|│] {0,8})(?:/[\w/-]{0,64})?`,
    String.raw`(?:[ \t]{1,64}(?:[|│] {1,64})?|,|(?<=[|│]\w{1,64})\||\\t)(?![a-z]{1,32}\s)(?:${QUOTE})?${WORD}(?:${QUOTE})?(?:;? {0,64}(?:$|${BREAK}|[|│\t])| {2})`,
  ),
];
