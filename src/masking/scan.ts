/** Finds the secrets in one text, by all the built-in rules. */
import { COMMAND_RULES } from "./commands.ts";
import { encodedRule, KEY_RULES } from "./key-rules.ts";
import { NAME_CUE, namedSecrets } from "./names.ts";
import { MASKED } from "./notes.ts";
import { matchAt, type Rule, type Span, skip } from "./span.ts";
import { TOKEN_RULES } from "./token-rules.ts";

interface Scanner {
  /** One pass over the text finds every place that is worth a closer look. */
  readonly cues: RegExp;
  find(text: string, cue: RegExpExecArray): Span[];
}

const hasSecret = (decoded: string): boolean => findSpans(decoded).length > 0;

/** One branch for each cue is several times faster than one for each rule. */
function compileCues(rules: readonly Rule[]): RegExp {
  const branches = [...new Set(rules.map((rule) => rule.cue))].map((cue) => {
    const contexts = rules.filter((rule) => rule.cue === cue).map((rule) => rule.context);
    return `[${cue}](?:${[...new Set(contexts)].join("|")})`;
  });
  return new RegExp(branches.join("|"), "g");
}

function scannerOf(rules: readonly Rule[]): Scanner {
  const byCue = new Map<string, { here: RegExp; find: Rule["find"] }[]>();
  for (const { cue, context, find } of rules) {
    const rule = { here: new RegExp(`[${cue}]${context}`, "y"), find };
    for (const character of cue) byCue.set(character, [...(byCue.get(character) ?? []), rule]);
  }
  return {
    cues: compileCues(rules),
    find(text, { 0: cue, index }): Span[] {
      let spans: Span[] = [];
      for (const { here, find } of byCue.get(cue) ?? []) {
        if (skip(here, text, index) > index) spans = spans.concat(find(text, index) ?? []);
      }
      return spans;
    },
  };
}

const SCANNERS: readonly Scanner[] = [
  scannerOf([...TOKEN_RULES, ...KEY_RULES, ...COMMAND_RULES]),
  // Its many cues would slow the others by more than a pass of its own costs.
  scannerOf([encodedRule(hasSecret)]),
  {
    cues: new RegExp(NAME_CUE, "gi"),
    find: (text, { 0: cue, index }) => namedSecrets(text, index + cue.length),
  },
];

/** The end of one secret can hold the cue of the next, as in `KEY=-----BEGIN…`, so this much is read again. */
const OVERLAP = 128;

function scan(text: string, from: number): Span[] {
  const spans: Span[] = [];
  for (const { cues, find } of SCANNERS) {
    for (let at = from, cue = matchAt(cues, text, at); cue; cue = matchAt(cues, text, at)) {
      at = cue.index + cue[0].length;
      for (const span of find(text, cue)) {
        if (!isNew(text, span)) continue;
        spans.push(span);
        if (span.start < at + OVERLAP) at = Math.max(at, span.end - OVERLAP);
      }
    }
  }
  return spans;
}

export function isNew(text: string, { start, end }: Span): boolean {
  return end > start && text.slice(start, end) !== MASKED;
}

/** A terminal's colour or other control sequence, as it is or escaped. */
// biome-ignore lint/suspicious/noControlCharactersInRegex: the escape character is what it looks for
const CONTROL = /(?:\x1b|\\{1,4}u001b)(?:\[[\d;:?]{0,32}[A-Za-z]|\(B)/g;

/** Applies `find` to the text as a terminal shows it, and returns spans of the text as it is. */
export function throughColours(text: string, find: (shown: string) => Span[]): Span[] {
  if (!text.includes("\x1b") && !text.includes("\\u001b")) return find(text);
  const shown = text.replace(CONTROL, "");
  const origin = new Uint32Array(shown.length);
  let filled = 0;
  let at = 0;
  for (const control of text.matchAll(CONTROL)) {
    while (at < control.index) origin[filled++] = at++;
    at += control[0].length;
  }
  while (at < text.length) origin[filled++] = at++;
  const spans = find(shown).map(({ start, end }) => ({
    start: origin[start] ?? 0,
    end: (origin[end - 1] ?? 0) + 1,
  }));
  // A colour may be all that parts a secret from the word before it.
  return [...spans, ...find(text).filter(({ start, end }) => text.slice(start, end).search(CONTROL) < 0)];
}

/** Agents repeat ids, arguments and results from one hook to the next. Only texts with no secret are kept. */
const recentlyClean: (string | undefined)[] = Array(256).fill(undefined);
const LONGEST_KEPT = 2 ** 17;

/** Spans may overlap, and come in any order. All before `from` is known to be clean. */
export function findSpans(text: string, from = 0): Span[] {
  const slot = (text.length * 31 + text.charCodeAt(text.length - 1)) & 255;
  if (recentlyClean[slot] === text) return [];
  const spans = throughColours(text, (shown) => scan(shown, shown === text ? from : 0));
  if (spans.length === 0 && from === 0 && text.length <= LONGEST_KEPT) recentlyClean[slot] = text;
  return spans;
}
