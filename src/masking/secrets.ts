/** Replaces the secrets in one text. */
import { MASKED, NOTE } from "./notes.ts";
import { findSpans } from "./scan.ts";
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
export function maskMatches(text: string, patterns: readonly RegExp[]): Masked | undefined {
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
export function maskSecrets(text: string, patterns: readonly RegExp[], more?: Finder): Masked | undefined {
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
