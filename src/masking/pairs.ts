/** A name and its value in neighbouring fields of one record, as in `name: DB_PASSWORD` and `value: …`. */

import { BREAK, GAP, MARGIN, QUOTE } from "./lines.ts";
import { type Name, type Secrecy, type Syntax, secrecyOf } from "./secret-names.ts";
import { groupAt, matchAt, type Span, skip } from "./span.ts";
import { elementText, valueAt } from "./values.ts";

/** The fields that hold a name, and those that hold its value. */
const NAME_FIELD = "(?:[a-z]{0,12}_?(?:name|key)|id|variable|header|field|setting|secret-id)";
const VALUE_FIELD =
  "(?:(?:parameter|option|output|secret|current|initial|default|string)?_?value|default(?![ \\w]{2}))";

/** How far apart the two may lie, in characters. */
const REACH = 400;

const SIGN = `(?:${QUOTE})?(?: {0,32}(?:=>|[=:]) {0,32}|>)`;
const FLAG = (field: string): string => `--${field} `;
/** A word's start, also after an escaped line break. */
const WORD_START = String.raw`(?:\b|(?<=\\n))`;
const LABEL = String.raw`(?:${WORD_START}${NAME_FIELD}${SIGN}|${FLAG(NAME_FIELD)}|${WORD_START}(?:variable|output) (?=\\?"))(?:${QUOTE})?(?:[\w/:.-]{0,96}[/:])?`;
const LABELLED = new RegExp(`(?<=${LABEL})`, "iy");

/** A name that heads a record, as Terraform's outputs do. */
const OPENS_RECORD = String.raw`(?:${QUOTE})? ?[=:] ?(?:\{|(?=${BREAK}${MARGIN}(?:value|default|type|description|sensitive):))`;
const OPENER = new RegExp(OPENS_RECORD, "y");

const RECORD_END = String.raw`[}]|/>|\n${MARGIN}- [\w"]{1,32}:|\n\n|valueFrom|\b(?<!/)(?:name|key)${SIGN}|\{(?<!^.{0,3}\{)`;
/** The value's label, or else the end of the record. */
const NEXT = new RegExp(
  `(${WORD_START}(?<![./-])${VALUE_FIELD}${SIGN}|${FLAG(VALUE_FIELD)}|^</key>${GAP}<string>)|${RECORD_END}`,
  "i",
);
/** `<entry key="password">…</entry>` */
const CONTENT = new RegExp(
  String.raw`(?<=(?:name|key)=${QUOTE}[\w./-]{1,96})${QUOTE}(?: [^<>\n]{1,64})?(?<!/)>(?=[^<\s][^<\n]{0,1023}</)`,
  "y",
);
/** The value may also come first, in the field just before. */
const EARLIER = new RegExp(
  String.raw`(?<=(?:[{]${GAP}(?:${QUOTE})?|- |<\w{1,32} )value${SIGN}(?! )([^\n{}]{1,256}?),?${GAP}(?:${QUOTE})?${LABEL})`,
  "diy",
);

/** A diff shows the new value under the old. */
const REPLACEMENT = new RegExp(String.raw`[^\n]{0,256}\n\+\s{0,64}["<]?${VALUE_FIELD}${SIGN}`, "iy");

function valueFrom(text: string, at: number, name: string, secrecy: Secrecy): Span | undefined {
  if (text[at - 1] === ">") return elementText(text, at, secrecy);
  return valueAt(text, at, { name, secrecy, form: text[at - 1] === " " ? "colon" : "tight" });
}

function paired(text: string, { name, start, end, secrecy }: Name): Span | Span[] | undefined {
  const label = matchAt(LABELLED, text, start);
  const from = label ? end : skip(OPENER, text, end);
  if (!label && from === end) return undefined;
  const content = skip(CONTENT, text, end);
  if (content > end) return valueFrom(text, content, name, secrecy);
  const earlier = label && groupAt(EARLIER, text, start);
  if (earlier) return valueFrom(text, earlier.start, name, secrecy);
  const next = NEXT.exec(text.slice(from, from + REACH));
  if (next?.[1] === undefined) return undefined;
  // A token of a lexer has a value too.
  const doubted = secrecy === "likely" && name !== name.toUpperCase() ? "possible" : secrecy;
  const at = from + next.index + next[0].length;
  const starts = matchAt(REPLACEMENT, text, at) ? [at, REPLACEMENT.lastIndex] : [at];
  return starts.flatMap((valueStart) => valueFrom(text, valueStart, name, doubted) ?? []);
}

export const PAIRS: Syntax = {
  follows: String.raw`(?!/)(?<=(?:[=:>] {0,32}|(?:-(?:name|key|id) |(?:variable|output) (?=\\?")))(?:${QUOTE})?[\w/:.-]{3,96})|${OPENS_RECORD}`,
  find: paired,
};

const HOLDS_NAME = new RegExp(`^${NAME_FIELD}$`, "i");
const HOLDS_VALUE = new RegExp(`^${VALUE_FIELD}$`, "i");

/** How secret a field is by the name in another, as in `{ name: "DB_PASSWORD", value: "…" }`. */
export function secrecyOfPair(fields: Readonly<Record<string, unknown>>, key: string): Secrecy {
  if (!HOLDS_VALUE.test(key)) return "none";
  for (const label in fields) {
    const name = HOLDS_NAME.test(label) ? fields[label] : undefined;
    const secrecy = typeof name === "string" ? secrecyOf(name.slice(name.lastIndexOf("/") + 1)) : "none";
    if (secrecy !== "none") return secrecy;
  }
  return "none";
}
