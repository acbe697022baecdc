/** Finds the secrets in one text, by all the built-in rules. */
import { COMMAND_RULES } from "./commands.ts";
import { searchBy } from "./cues.ts";
import { encodedSecret, KEY_RULES } from "./key-rules.ts";
import { CALL_RULES } from "./loose-syntaxes.ts";
import { NAME_RULE } from "./names.ts";
import { MASKED } from "./notes.ts";
import { skippingRepeats } from "./recent.ts";
import type { Span } from "./span.ts";
import { TOKEN_RULES } from "./token-rules.ts";

const search = searchBy(
  [...TOKEN_RULES, ...KEY_RULES, ...COMMAND_RULES, ...CALL_RULES, NAME_RULE],
  (text, at) => encodedSecret(text, at, (decoded) => findSpans(decoded) !== undefined),
);

function scan(text: string, from = 0): Span[] {
  const spans = search(text, from);
  return spans.length === 0 ? spans : spans.filter((span) => isNew(text, span));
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

/** Spans may overlap, and come in any order. Returns `undefined` for a text with no secret. */
export const findSpans: (text: string) => Span[] | undefined = skippingRepeats((text) => {
  const spans = throughColours(text, scan);
  return spans.length > 0 ? spans : undefined;
});

/** Whether a text holds a secret, given that all before `from` is clean. */
export function endsInSecret(text: string, from: number): boolean {
  return throughColours(text, (shown) => scan(shown, shown === text ? from : 0)).length > 0;
}
