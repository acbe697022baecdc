/** What stands in for removed content. Masking recognises its own notes, so a second pass changes nothing. */

export const MASKED = "[masked]";
export const TOO_DEEP = "[cut: nested too deeply]";
export const CIRCULAR = "[cut: circular]";
export const UNREADABLE = "[cut: unreadable]";

/** The key under which a cut object says what it lacks. */
export const CUT_KEY = "[cut]";

export const NOTE =
  /\[(?:masked(?: \d{1,16})?|cut|cut: (?:nested too deeply|circular|unreadable|\d{1,16} (?:characters|items|fields|bytes) in all))\]/;

/** Keeps apart the keys of one object that would all be masked alike. */
export function numberedMask(number: number): string {
  return `[masked ${number}]`;
}

export function cutNote(size: number, unit: "characters" | "items" | "fields" | "bytes"): string {
  return `[cut: ${size} ${unit} in all]`;
}

export function isNote(value: unknown): value is string {
  return typeof value === "string" && NOTE.exec(value)?.[0] === value;
}
