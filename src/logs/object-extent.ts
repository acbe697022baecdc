/** Finds where a JSON object ends, or where it was torn, without parsing it. */

export type Extent =
  | { readonly kind: "whole"; readonly end: number }
  | {
      /** `unfinished`: the bytes ran out. `torn`: what follows cannot belong to this object. */
      readonly kind: "unfinished" | "torn";
      /** Where the next record can start at the earliest. */
      readonly resume: number;
    };

export const OPEN_BRACE = 0x7b;
export const CLOSE_BRACE = 0x7d;
export const NEWLINE = 0x0a;
export const SPACE = 0x20;
const QUOTE = 0x22;
const BACKSLASH = 0x5c;
const COMMA = 0x2c;
const COLON = 0x3a;
const OPEN_BRACKET = 0x5b;
const CLOSE_BRACKET = 0x5d;

const MAX_DEPTH = 100_000;

/**
 * Checks just enough grammar to notice a tear within one record of it. A record that was appended to a torn one
 * then starts in one of three places: at the byte that does not fit, at the end of the torn string, or at the
 * objects that were just taken for the torn record's next values. So recovery never searches, and time is linear.
 */
export function objectExtent(bytes: Buffer, start: number): Extent {
  const open: number[] = [];
  let previous = COLON;
  /** Where the last token starts to look like a record, if it does. */
  let suspect = -1;
  const stop = (kind: "unfinished" | "torn", at: number): Extent => ({
    kind,
    resume: suspect === -1 ? at : suspect,
  });

  for (let at = start; at < bytes.length; at++) {
    const byte = bytes[at] as number;
    if (byte <= SPACE) continue;
    if (!canFollow(previous, byte, bytes[open.at(-1) ?? start] === OPEN_BRACKET)) return stop("torn", at);
    // Records in an array are joined by commas, so a run of objects stays suspect from its first.
    const run = suspect;
    if (byte !== COMMA || previous !== CLOSE_BRACE) suspect = -1;
    previous = byte;
    if (byte === QUOTE) {
      const opening = at;
      at = endOfString(bytes, at);
      suspect = braceBefore(bytes, at, opening);
      if (bytes[at] === NEWLINE) return stop("torn", at);
    } else if (byte === OPEN_BRACE || byte === OPEN_BRACKET) {
      if (open.push(byte === OPEN_BRACE && run !== -1 ? run : at) > MAX_DEPTH) return stop("torn", at);
    } else if (byte === CLOSE_BRACE || byte === CLOSE_BRACKET) {
      const opening = open.pop() as number;
      if (open.length === 0) return { kind: "whole", end: at + 1 };
      if (byte === CLOSE_BRACE) suspect = opening;
    }
  }
  return stop("unfinished", bytes.length);
}

function canFollow(previous: number, byte: number, inArray: boolean): boolean {
  if (previous === OPEN_BRACE) return byte === QUOTE || byte === CLOSE_BRACE;
  if (byte === OPEN_BRACE)
    return inArray ? previous === OPEN_BRACKET || previous === COMMA : previous === COLON;
  if (previous !== QUOTE && previous !== CLOSE_BRACE && previous !== CLOSE_BRACKET) return true;
  return byte === COMMA || byte === COLON || byte === CLOSE_BRACE || byte === CLOSE_BRACKET;
}

/** The closing quote, or the line's or the bytes' end if that comes first. */
function endOfString(bytes: Buffer, opening: number): number {
  for (let at = opening + 1; at < bytes.length; at++) {
    const byte = bytes[at];
    if (byte === QUOTE || byte === NEWLINE) return at;
    if (byte === BACKSLASH && bytes[at + 1] !== NEWLINE) at++;
  }
  return bytes.length;
}

function braceBefore(bytes: Buffer, end: number, floor: number): number {
  let at = end - 1;
  while (at > floor && (bytes[at] as number) <= SPACE) at--;
  return bytes[at] === OPEN_BRACE ? at : -1;
}
