/** Replaces the secrets in one text. */
import { ASSIGNMENT_RULES } from "./assignment-rules.ts";
import { MASKED, NOTE } from "./notes.ts";
import { matchAt, type Span } from "./span.ts";
import { TOKEN_RULES } from "./token-rules.ts";

export interface Masked {
  readonly text: string;
  readonly secrets: number;
}

const RULES = [...TOKEN_RULES, ...ASSIGNMENT_RULES].map((rule) => ({
  ...rule,
  here: new RegExp(rule.cue, "y"),
}));
const CUES = new RegExp([...new Set(RULES.map((rule) => rule.cue))].join("|"), "g");
const NOTES = new RegExp(`(${NOTE.source})`);

/** Masking one secret can change how its neighbour reads, so passes repeat until one finds nothing. */
const MAX_PASSES = 8;

function secretAt(text: string, at: number): Span | undefined {
  for (const rule of RULES) {
    const span = matchAt(rule.here, text, at) && rule.find(text, at);
    if (span && span.end > span.start && text.slice(span.start, span.end) !== MASKED) return span;
  }
  return undefined;
}

function maskKnown(text: string): Masked | undefined {
  let result = "";
  let copied = 0;
  let secrets = 0;
  CUES.lastIndex = 0;
  while (CUES.test(text)) {
    const span = secretAt(text, CUES.lastIndex - 1);
    if (!span) continue;
    result += text.slice(copied, span.start) + MASKED;
    copied = span.end;
    CUES.lastIndex = span.end;
    secrets++;
  }
  return secrets === 0 ? undefined : { text: result + text.slice(copied), secrets };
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
export function maskSecrets(text: string, patterns: readonly RegExp[]): Masked | undefined {
  let masked: Masked | undefined;
  for (let pass = 0; pass < MAX_PASSES; pass++) {
    const current = masked?.text ?? text;
    const own = patterns.length > 0 ? maskMatches(current, patterns) : undefined;
    const known = maskKnown(own?.text ?? current);
    const latest = known ?? own;
    if (!latest) return masked;
    masked = {
      text: latest.text,
      secrets: (masked?.secrets ?? 0) + (own?.secrets ?? 0) + (known?.secrets ?? 0),
    };
  }
  return { text: MASKED, secrets: 1 };
}
