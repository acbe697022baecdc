/** Where a secret lies in a text: from `start` up to, but not including, `end`. */
export interface Span {
  readonly start: number;
  readonly end: number;
}

/** One way in which secrets show in text. */
export interface Rule {
  /** The characters at which to look. Each one costs time wherever it occurs, so the rarer the better. */
  readonly cue: string;
  /** Lookarounds, of a bounded reach, that hold just after the cue. */
  readonly context: string;
  /** Reads the secret around the cue at `at`, if there is one. Its work is bounded, or covered by the span. */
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

/** Every match of a global pattern that matches nothing empty. Unlike `matchAll`, it does not copy the pattern. */
export function matchesOf(pattern: RegExp, text: string): RegExpExecArray[] {
  const matches: RegExpExecArray[] = [];
  for (let match = matchAt(pattern, text, 0); match; match = pattern.exec(text)) matches.push(match);
  return matches;
}

/** Where the first group of a sticky pattern with the flag `d` lies. */
export function groupAt(pattern: RegExp, text: string, at: number): Span | undefined {
  const range = matchAt(pattern, text, at)?.indices?.[1];
  return range && { start: range[0], end: range[1] };
}

export function textOf(text: string, { start, end }: Span): string {
  return text.slice(start, end);
}

/** Finds secrets that only the place of a text gives away. */
export type Finder = (text: string) => Span[];
