/** Text measured in a terminal's cells. Make it printable first, and colour it afterwards. */
import { eastAsianWidth } from "get-east-asian-width";

const PLAIN = /^[ -~…≥─│├└]*$/;

/** A joined emoji is counted as its parts, so a line may fall short of its width but never passes it. */
function cellsOf(char: string): number {
  // This selector makes the character before it a wide emoji.
  if (char === "\ufe0f") return 1;
  return /[\p{Mn}\p{Me}\p{Cf}]/u.test(char) ? 0 : eastAsianWidth(char.codePointAt(0) ?? 0);
}

export function widthOf(text: string): number {
  return PLAIN.test(text) ? text.length : [...text].reduce((sum, char) => sum + cellsOf(char), 0);
}

/** The text, or as much of its start as fits before a `…`. */
export function fit(text: string, width: number): string {
  if (widthOf(text) <= width) return text;
  let kept = "";
  let room = width - 1;
  for (const char of text) {
    room -= cellsOf(char);
    if (room < 0) break;
    kept += char;
  }
  return width < 1 ? "" : `${kept}…`;
}

const fill = (text: string, width: number): string => " ".repeat(Math.max(0, width - widthOf(text)));
export const padEnd = (text: string, width: number): string => text + fill(text, width);
export const padStart = (text: string, width: number): string => fill(text, width) + text;

/** Breaks a sentence at its spaces. A word that is too long, such as a path, stays whole. */
export function wrapped(text: string, width = Number.POSITIVE_INFINITY): string[] {
  const lines: string[] = [];
  for (const word of text.split(" ")) {
    const last = lines.at(-1);
    if (last === undefined || widthOf(last) + 1 + widthOf(word) > width) lines.push(word);
    else lines[lines.length - 1] = `${last} ${word}`;
  }
  return lines;
}

/** COLUMNS, or else the terminal's width. A pipe or a file has none, and so gets whole lines. */
export function columnsOf(
  stream: { readonly columns?: number },
  { COLUMNS = "" }: { readonly COLUMNS?: string } = process.env,
): number | undefined {
  return /^[1-9]\d{0,3}$/.test(COLUMNS) ? Number(COLUMNS) : stream.columns || undefined;
}
