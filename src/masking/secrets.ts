/** Replaces the secrets in one text. */
import { ASSIGNMENT_RULES } from "./assignment-rules.ts";
import { MASKED, NOTE } from "./notes.ts";
import { matchAt, type Rule, type Span } from "./span.ts";
import { TOKEN_RULES } from "./token-rules.ts";

export interface Masked {
  readonly text: string;
  readonly secrets: number;
}

const RULES = [...TOKEN_RULES, ...ASSIGNMENT_RULES];
const CHECKED_RULES = RULES.map((rule) => ({
  ...rule,
  here: new RegExp(`[${rule.cue}]${rule.context}`, "y"),
}));

/** Finds the cues of all rules in one pass. One branch for each character is several times faster than one for each rule. */
function compileCues(rules: readonly Rule[]): RegExp {
  const characters = new Set(rules.flatMap((rule) => [...rule.cue]));
  const branches = [...characters].map((character) => {
    const contexts = rules.filter((rule) => rule.cue.includes(character)).map((rule) => rule.context);
    return `${character}(?:${[...new Set(contexts)].join("|")})`;
  });
  return new RegExp(branches.join("|"), "g");
}

const CUES = compileCues(RULES);
const NOTES = new RegExp(`(${NOTE.source})`);

/** Masking one secret can change how its neighbour reads, so passes repeat until one finds nothing. */
const MAX_PASSES = 8;

/** The end of one secret can hold the cue of the next, as in `KEY=-----BEGIN…`, so this much is read again. */
const OVERLAP = 128;

function findSpans(text: string, from: number): Span[] {
  const spans: Span[] = [];
  for (CUES.lastIndex = from; CUES.test(text); ) {
    const at = CUES.lastIndex - 1;
    for (const rule of CHECKED_RULES) {
      const span = rule.cue.includes(text.charAt(at)) && matchAt(rule.here, text, at) && rule.find(text, at);
      if (!span || span.end <= span.start || text.slice(span.start, span.end) === MASKED) continue;
      spans.push(span);
      CUES.lastIndex = Math.max(CUES.lastIndex, span.end - OVERLAP);
    }
  }
  return spans;
}

function maskKnown(text: string): Masked | undefined {
  const spans = findSpans(text, 0);
  if (spans.length === 0) return undefined;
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

/** Whether masking would change a text of which all before `from` is known to be clean. */
export function holdsSecret(text: string, patterns: readonly RegExp[], from: number): boolean {
  return findSpans(text, from).length > 0 || maskMatches(text, patterns) !== undefined;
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
