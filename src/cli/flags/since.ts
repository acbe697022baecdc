import { InvalidArgumentError } from "commander";
import type { Micros } from "../../core/events.ts";
import { parseTime } from "../../core/time.ts";

const SPAN_UNITS = { m: 60e6, h: 3600e6, d: 86_400e6, w: 604_800e6 };

export function parseSince(text: string): Micros {
  const [, amount, unit] = /^(\d+(?:\.\d+)?)\s*([mhdw])$/.exec(text) ?? [];
  if (unit)
    return Math.max(
      0,
      Math.round(Date.now() * 1000 - Number(amount) * SPAN_UNITS[unit as keyof typeof SPAN_UNITS]),
    );
  // People mean their own midnight, and their own clock where they name no zone.
  const [, day, clock = "00:00"] = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d)?))?$/.exec(text) ?? [];
  const local = parseTime(`${day}T00:00:00Z`) === undefined ? undefined : new Date(`${day}T${clock}`);
  const since = parseTime(local ?? (/^\d{4}-/.test(text) ? text : undefined));
  if (since !== undefined) return since;
  throw new InvalidArgumentError(
    "Write a date such as 2027-01-31, an RFC 3339 time, or a span such as 12h, 7d or 2w.",
  );
}
