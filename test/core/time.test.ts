import * as fc from "fast-check";
import { expect, test } from "vitest";
import { formatTime, parseTime } from "../../src/core/time.ts";

const SECOND = Date.UTC(2027, 0, 2, 7, 13, 3) * 1000;

test.each([
  ["2027-01-02T07:13:03Z", 0],
  ["2027-01-02T07:13:03.209484Z", 209_484],
  ["2027-01-02t07:13:03.209484999z", 209_484],
  ["2027-01-02 08:13:03,2+01:00", 200_000],
  ["2027-01-02T01:43:03-0530", 0],
  ["2027-01-02 07:13:03 UTC", 0],
  [1798873983, 0],
  [1798873983.209484, 209_484],
  [1798873983209, 209_000],
  [1798873983209484, 209_484],
  [JSON.parse("1798873983209484123"), 209_484],
  ["1798873983.209484123", 209_484],
  ["1798873983209", 209_000],
  ["1798873983209484999", 209_484],
  [new Date(SECOND / 1000 + 5), 5000],
])("reads %s", (value, micros) => {
  expect(parseTime(value)).toBe(SECOND + micros);
});

test.each([
  "2027-01-02T07:13:03",
  "2027-01-02",
  "01/02/2027 07:13:03Z",
  "2027-02-30T00:00:00Z",
  "2027-01-02T25:00:00Z",
  "9999-01-02T07:13:03Z",
  "",
  -1,
  Number.NaN,
  1e30,
  null,
  new Date(Number.NaN),
])("refuses %s", (value) => {
  expect(parseTime(value)).toBeUndefined();
});

test("formats six fraction digits, and reads them back", () => {
  expect(formatTime(SECOND + 42)).toBe("2027-01-02T07:13:03.000042Z");
  fc.assert(
    fc.property(fc.maxSafeNat(), (at) => parseTime(formatTime(at)) === at),
    { seed: 1 },
  );
});
