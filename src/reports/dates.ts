/** Dates as people type them. */
import type { Micros } from "../core/events.ts";
import { InputError } from "../core/input-error.ts";
import { parseTime } from "../core/time.ts";
import type { Zone } from "./zone.ts";

/** `to` is the first moment after it. A day or a month is a stretch of time, and anything else is a moment. */
export interface Period {
  readonly from: Micros;
  readonly to: Micros;
}

/** A month counts from 1. Without a day, it is the whole month. */
type CalendarDate = [year: number, month: number, day?: number];

const SPAN_UNITS: Record<string, Micros> = { m: 60e6, h: 3600e6, d: 86_400e6, w: 604_800e6 };
const SPAN = /^(\d+(?:\.\d+)?) ?(m|mins?|minutes?|h|hrs?|hours?|d|days?|w|weeks?)(?: ago)?$/;
const MONTHS = "january february march april may june july august september october november december".split(
  " ",
);
const WEEKDAYS = "sunday monday tuesday wednesday thursday friday saturday".split(" ");
const ADVICE = "Write a date such as 2027-01-31, Jan 31 or yesterday, or a span such as 12h, 7d or 2w.";

const indexIn = (names: string[], word = ""): number =>
  word.length < 3 ? -1 : names.findIndex((name) => name.startsWith(word));
const clockOf = ([year, month, day = 1]: CalendarDate): Date => new Date(Date.UTC(year, month - 1, day));

/** Its day or month may lie outside the calendar, and then rolls over. */
function relativeDate(text: string, today: Date): CalendarDate | undefined {
  const [year, month, day] = [today.getUTCFullYear(), today.getUTCMonth() + 1, today.getUTCDate()];
  if (text === "today") return [year, month, day];
  if (text === "yesterday") return [year, month, day - 1];
  if (text === "this month") return [year, month];
  if (text === "last month") return [year, month - 1];
  const weekday = indexIn(WEEKDAYS, text.replace(/^last /, ""));
  const back = (today.getUTCDay() - weekday + 7) % 7;
  if (weekday >= 0) return [year, month, day - (back || (text.startsWith("last ") ? 7 : 0))];
  const [, count, unit] = /^(\d{1,4}|an?) (day|week|month)s? ago$/.exec(text) ?? [];
  if (!unit) return undefined;
  const amount = count?.startsWith("a") ? 1 : Number(count);
  if (unit !== "month") return [year, month, day - amount * (unit === "week" ? 7 : 1)];
  return [year, month - amount, Math.min(day, clockOf([year, month - amount + 1, 0]).getUTCDate())];
}

function numberedDate(text: string): CalendarDate | undefined {
  const [, year, month, day] =
    /^(\d{4})[-/.](\d\d?)(?:[-/.](\d\d?))?$/.exec(text) ?? /^(\d{4})(\d\d)(\d\d)$/.exec(text) ?? [];
  if (year) return [Number(year), Number(month), day ? Number(day) : undefined];
  const [, first = 0, second = 0, last] = /^(\d\d?)[-/.](\d\d?)[-/.](\d{4})$/.exec(text)?.map(Number) ?? [];
  if (!last) return undefined;
  if (first > 12 || second > 12 || first === second)
    return [last, Math.min(first, second), Math.max(first, second)];
  throw new InputError(`"${text}" is ambiguous, as either the day or the month may come first. ${ADVICE}`);
}

/** Without a year, it is the latest such date that has begun. */
function namedDate(text: string, today: Date): CalendarDate | undefined {
  const monthFirst = text.replace(/(?<=\d)(st|nd|rd|th)\b/, "").replace(/^(\d\d?)\.? ([a-z]+)/, "$2 $1");
  const [, name, dayText, year] = /^([a-z]+)\.?(?: (\d\d?))?(?:,? (\d{4}))?$/.exec(monthFirst) ?? [];
  const [month, day] = [indexIn(MONTHS, name) + 1, dayText ? Number(dayText) : undefined];
  if (month === 0) return undefined;
  const thisYear = today.getUTCFullYear();
  return [year ? Number(year) : thisYear - Number(clockOf([thisYear, month, day]) > today), month, day];
}

function calendarDate(text: string, today: Date): CalendarDate | undefined {
  const date = numberedDate(text) ?? namedDate(text, today);
  if (!date) return relativeDate(text, today);
  const clock = clockOf(date);
  if (clock.getUTCFullYear() === date[0] && clock.getUTCMonth() + 1 === date[1]) return date;
  throw new InputError(`"${text}" is not in the calendar. ${ADVICE}`);
}

/** A date with no zone of its own is in `zone`. Throws `InputError`. */
export function periodOf(typed: string, zone: Zone, now: Micros = Date.now() * 1000): Period {
  const text = typed.trim().toLowerCase().replace(/\s+/g, " ");
  const between = (from: Micros, to = from): Period => ({ from: Math.max(0, from), to: Math.max(0, to) });
  if (text === "all") return between(0, Number.MAX_SAFE_INTEGER);
  if (text === "now") return between(now);
  const [, dateText = text, hour, minute, second = "0"] =
    /^(.+?)[t ]([01]?\d|2[0-3]):([0-5]\d)(?::([0-5]\d))?$/.exec(text) ?? [];
  const date = calendarDate(dateText, zone.clockAt(now));
  if (date) {
    const [year, month, day] = date;
    const clock = clockOf(date);
    clock.setUTCHours(Number(hour ?? 0), Number(minute ?? 0), Number(second));
    const next = hour ? clock : clockOf(day === undefined ? [year, month + 1] : [year, month, day + 1]);
    return between(zone.timeOf(clock), zone.timeOf(next));
  }
  const [, amount, unit = ""] = SPAN.exec(text) ?? [];
  if (amount) return between(Math.round(now - Number(amount) * (SPAN_UNITS[unit.charAt(0)] as Micros)));
  const exact = /^\d{4}-/.test(text) ? parseTime(text) : undefined;
  if (exact !== undefined) return between(exact);
  throw new InputError(`"${typed}" is not a date. ${ADVICE}`);
}
