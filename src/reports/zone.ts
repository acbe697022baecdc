import type { Micros } from "../core/events.ts";
import { InputError } from "../core/input-error.ts";

export const DAY_MS = 86_400_000;

/** A time zone. A reading of its clocks is a `Date` whose UTC fields show it. */
export interface Zone {
  clockAt(at: Micros): Date;
  /** The first moment at which the clocks showed that reading, or passed over it. */
  timeOf(clock: Date): Micros;
}

/** Gives how many milliseconds the clocks are ahead of UTC. */
function offsetFinder(timeZone: string | undefined): (millis: number) => number {
  // `Intl` would load locale data, which is a tenth of a report's time.
  if (timeZone === undefined) return (millis) => new Date(millis).getTimezoneOffset() * -60_000;
  const format = new Intl.DateTimeFormat("en", { timeZone, timeZoneName: "longOffset" });
  return (millis) => {
    const [, sign, hours = 0, minutes = 0] = /GMT([+-])(\d\d):(\d\d)/.exec(format.format(millis)) ?? [];
    return (Number(hours) * 60 + Number(minutes)) * (sign === "-" ? -60_000 : 60_000);
  };
}

/** Without a name, it is the user's own. Throws `InputError`. */
export function zoneNamed(name?: string): Zone {
  let offsetAt: (millis: number) => number;
  try {
    offsetAt = offsetFinder(name);
  } catch {
    throw new InputError(`"${name}" is not a time zone. Write a name such as UTC or Europe/Berlin.`);
  }
  return {
    clockAt: (at) => new Date(Math.floor(at / 1000) + offsetAt(at / 1000)),
    timeOf(clock) {
      const reading = clock.getTime();
      const [before, after] = [offsetAt(reading - DAY_MS), offsetAt(reading + DAY_MS)];
      const holds = (offset: number): boolean => offsetAt(reading - offset) === offset;
      return (reading - (!holds(before) && holds(after) ? after : before)) * 1000;
    },
  };
}

/** Such as `2027-01-04`. */
export const dayOf = (at: Micros, zone: Zone): string => zone.clockAt(at).toISOString().slice(0, 10);

/** Such as `2027-01-04 14:30`. */
export const minuteOf = (at: Micros, zone: Zone): string =>
  zone.clockAt(at).toISOString().slice(0, 16).replace("T", " ");
