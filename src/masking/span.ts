/** Where a secret lies in a text: from `start` up to, but not including, `end`. */
export interface Span {
  readonly start: number;
  readonly end: number;
}

/** One way in which secrets show in text. */
export interface Rule {
  /** Texts of two characters or more, in any case, at which to look. */
  readonly cues: readonly string[];
  /** Reads the secret, if any, where a cue may start at `at`. Its work is bounded, or covered by the span. */
  find(text: string, at: number): Span | Span[] | undefined;
}

/** What a sticky pattern matches at a position. */
export function matchAt(pattern: RegExp, text: string, at: number): RegExpExecArray | null {
  pattern.lastIndex = at;
  return pattern.exec(text);
}

/** Where a sticky pattern's match at a position ends, or the position itself. */
export function skip(pattern: RegExp, text: string, at: number): number {
  pattern.lastIndex = at;
  return pattern.test(text) ? pattern.lastIndex : at;
}

/** Every match of a global pattern, or each in a row of a sticky one. Unlike `matchAll`, it does not copy the pattern. */
export function* matchesFrom(pattern: RegExp, text: string, at: number): Generator<RegExpExecArray> {
  for (let match = matchAt(pattern, text, at); match; match = pattern.exec(text)) yield match;
}

export const matchesOf = (pattern: RegExp, text: string): RegExpExecArray[] => [
  ...matchesFrom(pattern, text, 0),
];

/** Where the first group of a sticky pattern with the flag `d` lies. */
export function groupAt(pattern: RegExp, text: string, at: number): Span | undefined {
  const range = matchAt(pattern, text, at)?.indices?.[1];
  return range && { start: range[0], end: range[1] };
}

/** A rule whose secret is the first group of a sticky pattern that starts at the cue. */
export function group(cues: readonly string[], secret: RegExp, test?: (value: string) => boolean): Rule {
  return {
    cues,
    find(text, at): Span | undefined {
      const span = groupAt(secret, text, at);
      return span && test?.(textOf(text, span)) === false ? undefined : span;
    },
  };
}

export function textOf(text: string, { start, end }: Span): string {
  return text.slice(start, end);
}

/** Spans of a part of a text, as spans of the whole. */
export function shifted(spans: readonly Span[], by: number): Span[] {
  return spans.map(({ start, end }) => ({ start: start + by, end: end + by }));
}

/** Finds secrets that only the place of a text gives away. */
export type Finder = (text: string) => Span[];
