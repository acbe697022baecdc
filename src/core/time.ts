import type { Micros } from "./events.ts";

/** RFC 3339, and the liberties that `date` and Python take with it: a space, a comma, `+0100`, ` UTC`. */
const DATE_TIME =
  /^(\d{4}-\d\d-\d\d)[T _]([01]\d|2[0-3]):([0-5]\d):([0-5]\d|60)(?:[.,](\d+))? ?(?:Z|UTC|GMT|([+-])([01]\d|2[0-3])(?::?([0-5]\d))?)$/i;
const DECIMAL = /^(\d{1,20})(?:[.,](\d+))?$/;

/**
 * Reads a `Date`, an RFC 3339 string, or a count since the epoch as a number or a numeric string. A count's
 * size tells its unit (s, ms, µs or ns) for every date after 1973. A time with no zone is ambiguous and gives
 * `undefined`, as does one before 1970 or after 2255, where microseconds stop being exact.
 */
export function parseTime(value: unknown): Micros | undefined {
  let at = Number.NaN;
  if (typeof value === "string") at = fromText(value.trim());
  else if (typeof value === "number") at = Math.round(value * 10 ** exponentOfUnit(value));
  else if (value instanceof Date) at = value.getTime() * 1000;
  return Number.isSafeInteger(at) && at >= 0 ? at : undefined;
}

// Neighbouring times mostly share their second or their day, and `Date` is the slow part of both directions.
let formatted = { second: Number.NaN, text: "" };
let parsed = { date: "", millis: Number.NaN };

/** RFC 3339 in UTC, with six fraction digits. */
export function formatTime(at: Micros): string {
  const fraction = at % 1e6;
  const second = at - fraction;
  if (second !== formatted.second)
    formatted = { second, text: new Date(second / 1000).toISOString().slice(0, 20) };
  return `${formatted.text}${String((1e6 + fraction) | 0).slice(1)}Z`;
}

/** The power of ten that turns a count of this size into microseconds. */
function exponentOfUnit(count: number): number {
  if (count < 1e11) return 6;
  if (count < 1e14) return 3;
  return count < 1e17 ? 0 : -3;
}

function fromText(text: string): number {
  const parts = DATE_TIME.exec(text);
  if (!parts) return fromDecimal(text);
  const [, date = "", hour, minute, second, fraction = "", sign, zoneHours = 0, zoneMinutes = 0] = parts;
  const offset = (Number(zoneHours) * 60 + Number(zoneMinutes)) * (sign === "-" ? -1 : 1);
  const seconds = (Number(hour) * 60 + Number(minute) - offset) * 60 + Number(second);
  if (date !== parsed.date) parsed = { date, millis: midnightOf(date) };
  return parsed.millis * 1000 + seconds * 1e6 + Number(fraction.padEnd(6, "0").slice(0, 6));
}

function midnightOf(date: string): number {
  const millis = Date.parse(date);
  // `Date.parse` rolls 30 February over into March.
  return new Date(millis).getUTCDate() === Number(date.slice(8)) ? millis : Number.NaN;
}

/** Moves the decimal point in the text, because nanoseconds do not fit a double. */
function fromDecimal(text: string): number {
  const [, whole, fraction = ""] = DECIMAL.exec(text) ?? [];
  if (whole === undefined) return Number.NaN;
  const length = whole.length + exponentOfUnit(Number(whole));
  return Number((whole + fraction).padEnd(length, "0").slice(0, length));
}
