import { expect, test } from "vitest";
import { periodOf } from "../../src/reports/dates.ts";
import { zoneNamed } from "../../src/reports/zone.ts";

/** A Monday. */
const NOW = Date.parse("2027-01-04T14:30:00Z") * 1000;

function read(text, tz = "UTC") {
  const { from, to } = periodOf(text, zoneNamed(tz), NOW);
  return [from, to].map((at) => new Date(at / 1000).toISOString().slice(0, 16).replace("T00:00", ""));
}

test.each([
  [
    ["today", "2027-01-04", "20270104", "2027/1/4", "Jan 4", "4th January", "jan 4, 2027", "Monday"],
    "2027-01-04",
    "2027-01-05",
  ],
  [[" Yesterday", "1 day ago", "sun"], "2027-01-03", "2027-01-04"],
  [
    ["Dec 28", "28/12/2026", "12/28/2026", "28.12.2026", "7 days ago", "a week ago", "last monday"],
    "2026-12-28",
    "2026-12-29",
  ],
  [["2026-12", "december", "Dec 2026", "last month"], "2026-12-01", "2027-01-01"],
  [["7d", "1w", "7 days", "168 hours ago"], "2026-12-28T14:30", "2026-12-28T14:30"],
  [
    ["yesterday 9:05", "2027-01-03T09:05", "2027-01-03T10:05:00+01:00"],
    "2027-01-03T09:05",
    "2027-01-03T09:05",
  ],
])("%j", (texts, from, to) => {
  for (const text of texts) expect(read(text), text).toEqual([from, to]);
});

test.each([
  ["a day of 23 hours", "2026-03-08", "America/New_York", "2026-03-08T05:00", "2026-03-09T04:00"],
  ["a day of 25 hours", "2026-10-25", "Europe/Berlin", "2026-10-24T22:00", "2026-10-25T23:00"],
  ["a day with no midnight", "2026-09-06", "America/Santiago", "2026-09-06T04:00", "2026-09-07T03:00"],
  ["a day with two", "2026-11-01", "America/Havana", "2026-11-01T04:00", "2026-11-02T05:00"],
  ["today, where it is Tuesday", "today", "Pacific/Chatham", "2027-01-04T10:15", "2027-01-05T10:15"],
])("%s", (_, text, tz, from, to) => {
  expect(read(text, tz)).toEqual([from, to]);
});

test.each([
  ["01/02/2027", "ambiguous"],
  ["2027-02-30", "not in the calendar"],
  ["2027-13", "not in the calendar"],
  ["Jan 0", "not in the calendar"],
  ["7", "not a date"],
  ["", "not a date"],
])("%j is refused", (text, cause) => {
  expect(() => read(text)).toThrow(cause);
});
