import { InvalidArgumentError } from "commander";
import { messageOf } from "../../core/diagnostics.ts";
import type { Micros } from "../../core/events.ts";
import { periodOf } from "../../reports/dates.ts";
import { zoneNamed } from "../../reports/zone.ts";

export function parseSince(text: string): Micros {
  try {
    return periodOf(text, zoneNamed()).from;
  } catch (error) {
    throw new InvalidArgumentError(messageOf(error));
  }
}
