/** Masks a string, then cuts it to size. In that order, a cut cannot leave half of a secret unrecognised. */
import { cutNote } from "./notes.ts";
import { endsInSecret } from "./scan.ts";
import { type Masked, maskMatches, maskSecrets } from "./secrets.ts";
import type { Finder } from "./span.ts";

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
