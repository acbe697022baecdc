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
  find(text: string, at: number): Span | undefined;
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

/** Makes the letters of a simple pattern match in both cases, as one part of a pattern cannot take a flag. */
export function anyCase(source: string): string {
  return source.replace(/[a-z]/g, (letter) => `[${letter}${letter.toUpperCase()}]`);
}
