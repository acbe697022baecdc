/** Finds the names that hold a secret word, and tries on each every syntax that ties a value to a name. */
import { ASSIGNMENTS } from "./assignments.ts";
import { COLUMNS } from "./columns.ts";
import { LOOSE_SYNTAXES } from "./loose-syntaxes.ts";
import { PAIRS } from "./pairs.ts";
import { LONGEST_NAME, type Name, STEMS, secrecyOf } from "./secret-names.ts";
import { matchAt, type Rule, type Span, skip } from "./span.ts";

const SYNTAXES = [...ASSIGNMENTS, ...LOOSE_SYNTAXES, PAIRS, COLUMNS].map(({ follows, find }) => ({
  follows: new RegExp(follows, "iy"),
  find,
}));

/** What most often follows such a word in code and prose, and never leads to a value. */
const CODE = [
  String.raw`/|\[[^\]\d]|;\n|\)(?! |\s{1,32}VALUES)|\((?:[^"'\\]|"[a-z]*"(?:\)|, \d))| ==| = await |:\d+:|", \d`,
  String.raw` (?:the|a|an|of|to|in|and|from|before|after) |\n(?<= (?:the|a|your) [a-z]{3,12}\n)`,
].join("|");

/** Matches, in any case, from a secret word to the end of its name, where some syntax may follow. */
const TO_NAME_END = new RegExp(
  String.raw`(?:${STEMS})[\w.-]{0,48}(?![\w.-]|${CODE})(?=${SYNTAXES.map(({ follows }) => follows.source).join("|")})`,
  "iy",
);

/** An escape before a name is no part of it. */
const NAME = new RegExp(String.raw`(?<=((?:[\w.-](?<!\\[nrt])){1,${LONGEST_NAME}}))`, "y");

/** What `grep` puts before a line of context. */
const GREP_PREFIX = /^(?:[\w.-]*\.\w+-)?\d+-/;

/** The secrets that belong to the name which ends at `end`. */
function namedSecrets(text: string, end: number): Span[] {
  const written = matchAt(NAME, text, end)?.[1]?.replace(GREP_PREFIX, "") ?? "";
  // The dashes of a flag, or the mark of a diff.
  const name = written.replace(/^-+/, "");
  const found: Name = { name, start: end - written.length, end, secrecy: secrecyOf(name) };
  if (found.secrecy === "none" && !/^signature$/i.test(name)) return [];
  return SYNTAXES.flatMap(({ follows, find }) => (matchAt(follows, text, end) && find(text, found)) || []);
}

export const NAME_RULE: Rule = {
  cues: STEMS.split("|"),
  find(text, at): Span[] | undefined {
    const end = skip(TO_NAME_END, text, at);
    return end > at ? namedSecrets(text, end) : undefined;
  },
};
