/** Masks a string, then cuts it to size. In that order, a cut cannot leave half of a secret unrecognised. */
import { cutNote, MASKED, NOTE } from "./notes.ts";
import { endsInSecret, findSpans } from "./scan.ts";
import type { Finder, Span } from "./span.ts";

export interface Masked {
  readonly text: string;
  readonly secrets: number;
}

const NOTES = new RegExp(`(${NOTE.source})`);

/** Masking one secret can change how its neighbour reads, so passes repeat until one finds nothing. */
const MAX_PASSES = 8;

export function replaceSpans(text: string, spans: Span[]): Masked {
  let result = "";
  let copied = 0;
  let secrets = 0;
  for (const { start, end } of spans.sort((a, b) => a.start - b.start)) {
    if (start >= copied) {
      result += text.slice(copied, start) + MASKED;
      secrets++;
    }
    copied = Math.max(copied, end);
  }
  return { text: result + text.slice(copied), secrets };
}

/** Users' patterns never see our notes, which a pattern such as `\d+` would otherwise eat. */
function maskMatches(text: string, patterns: readonly RegExp[]): Masked | undefined {
  let result = text;
  let secrets = 0;
  const replace = (match: string): string => {
    if (match === "") return match;
    secrets++;
    return MASKED;
  };
  for (const pattern of patterns) {
    const parts = result.split(NOTES);
    result = parts.map((part, index) => (index % 2 === 0 ? part.replace(pattern, replace) : part)).join("");
  }
  return secrets === 0 ? undefined : { text: result, secrets };
}

/** Returns `undefined` for a text with no secret, which is nearly every text. `patterns` must be global. */
function maskSecrets(text: string, patterns: readonly RegExp[], more?: Finder): Masked | undefined {
  let masked: Masked | undefined;
  for (let pass = 0; pass < MAX_PASSES; pass++) {
    const own = patterns.length > 0 ? maskMatches(masked?.text ?? text, patterns) : undefined;
    const current = (own ?? masked)?.text ?? text;
    const spans = more ? more(current).concat(findSpans(current) ?? []) : findSpans(current);
    if (!own && !spans?.length) return masked;
    const known = replaceSpans(current, spans ?? []);
    masked = { text: known.text, secrets: (masked?.secrets ?? 0) + (own?.secrets ?? 0) + known.secrets };
  }
  return { text: MASKED, secrets: 1 };
}

export interface MaskCounts {
  /** Secrets replaced. */
  masked: number;
  /** Strings, arrays and objects shortened. */
  cut: number;
}

export interface TextRules {
  readonly patterns: readonly RegExp[];
  readonly maxStringLength: number;
}

/** No built-in rule needs to see further than this past a secret's start to recognise it. */
const LOOKAHEAD = 2048;

/** Reads only as much of a long text as can affect the part that is kept. */
function maskStart(text: string, rules: TextRules, more?: Finder): Masked | undefined {
  const { patterns, maxStringLength } = rules;
  const enough = maxStringLength + LOOKAHEAD;
  if (text.length > enough + LOOKAHEAD && patterns.length === 0) {
    const masked = maskSecrets(text.slice(0, enough + LOOKAHEAD), patterns, more);
    if (!masked || masked.text.length >= enough) return masked;
  }
  return maskSecrets(text, patterns, more);
}

function cut(text: string, note: string, { patterns, maxStringLength }: TextRules, more?: Finder): string {
  // A cut can leave an ending that reads as a secret, such as `token = aw`. Stepping back keeps the result stable.
  for (let end = maxStringLength - note.length, step = 1; end > 0; end -= step, step *= 2) {
    const splitsPair = (text.codePointAt(end - 1) ?? 0) > 0xffff;
    const shortened = text.slice(0, splitsPair ? end - 1 : end) + note;
    if (endsInSecret(shortened, Math.max(0, end - LOOKAHEAD)) || more?.(shortened).length) continue;
    if (!maskMatches(shortened, patterns)) return shortened;
  }
  return note;
}

export function maskText(text: string, rules: TextRules, counts: MaskCounts, more?: Finder): string {
  const masked = maskStart(text, rules, more);
  const safe = masked?.text ?? text;
  if (masked) counts.masked += masked.secrets;
  if (safe.length <= rules.maxStringLength) return safe;
  counts.cut++;
  return cut(safe, cutNote(text.length, "characters"), rules, more);
}
