/** How tools lay out the lines of a file: numbered, marked as a diff, or escaped inside JSON. */

/** A line's end, which JSON may have escaped several times. */
export const BREAK = String.raw`(?:\r?\n|(?:\\{1,4}r)?\\{1,4}n)`;

const NUMBER = String.raw`(?:[\w./~-]{1,128}[:-])?\d{1,7}[:-]| {0,8}(?:\d{1,7} {1,8})?\d{1,7}(?:\t|\\{1,4}t|→| ?[│|]| )`;

/** What `cat -n`, `grep`, a diff or an agent's reading tool puts before a line, if anything. */
export const GUTTER = String.raw`(?:[+-]?(?:${NUMBER})|[\w/~-]{0,96}[./][\w./-]{1,32}[:-])?(?:[+<>-])?`;

/** All that comes before the first word of a line. */
export const MARGIN = String.raw`${GUTTER}[ \t]{0,64}`;

/** The start of a line, for use in a lookbehind. */
export const LINE_START = String.raw`(?:^|\n|\\n)`;

/** A quote, which JSON may have escaped several times. */
export const QUOTE = String.raw`\\{0,7}["']`;

/** White space, which may run on to the next line. */
export const GAP = String.raw`[ \t]{0,32}(?:${BREAK}${MARGIN})?`;
