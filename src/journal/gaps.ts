/** A segment is named after its position, so whatever is missing between two of them shows. */
import { dirname } from "node:path";
import type { Diagnostic } from "../core/diagnostics.ts";
import { coveredPosition } from "./checkpoint.ts";
import { journalFolder, listSegments, type Segment } from "./segments.ts";

/** The journal should reach from `start` to `end` at least. By default its oldest segments may have been retired. */
export function gapsIn(
  segments: readonly Segment[],
  end = 0,
  start = Number.POSITIVE_INFINITY,
): Diagnostic[] {
  const gaps: Diagnostic[] = [];
  let reached = start;
  for (const { position, bytes } of [...segments, { position: end, bytes: 0 }]) {
    if (position > reached) {
      const message = `The journal lacks the records between its positions ${reached} and ${position}.`;
      gaps.push({ code: "journal_gap", message });
    }
    reached = position + bytes;
  }
  return gaps;
}

/** For a journal's folder. It changes nothing. */
export function gapsOfFolder(folder: string): Diagnostic[] {
  const state = dirname(folder);
  // In this order, since a gateway may be at work.
  const end = journalFolder(state) === folder ? coveredPosition(state) : undefined;
  return gapsIn(listSegments(folder), end);
}
