/** Control characters, and those that reorder text or break a line. */
const UNPRINTABLE = /[\p{Cc}\p{Cs}\p{Zl}\p{Zp}\p{Bidi_Control}]/gu;

/** Text that a terminal shows and never obeys. */
export function printable(text: string): string {
  return text.replace(UNPRINTABLE, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

/** The start of a text on one line, in at most `length` characters. The result holds no part of `text` alive. */
export function excerpt(text: string, length: number): string {
  const head = text.trimStart().slice(0, length * 8);
  const chars = [...head.replace(/\s+/g, " ").trimEnd()];
  const fits = chars.length <= length && head.length < length * 8;
  return fits ? chars.join("") : `${chars.slice(0, length - 1).join("")}…`;
}
