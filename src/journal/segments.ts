/** The journal's files. Each is named after its position: how many bytes the journal has ever held before it. */

import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { statePath } from "../state/layout.ts";

export interface Segment {
  readonly path: string;
  readonly position: number;
  bytes: number;
  /** In milliseconds. */
  writtenAt: number;
}

export const SEGMENT_NAME = /^\d{16}\.jsonl$/;

/** Sorts as text in the order of the numbers. */
export const sortable = (count: number): string => String(count).padStart(16, "0");

export const journalFolder = (state: string): string => statePath(state, "journal");

export function segmentPath(folder: string, position: number): string {
  return join(folder, `${sortable(position)}.jsonl`);
}

/** Oldest first. */
export function listSegments(folder: string): Segment[] {
  const names = readdirSync(folder).filter((name) => SEGMENT_NAME.test(name));
  return names.sort().map((name) => {
    const path = join(folder, name);
    const { size, mtimeMs } = statSync(path);
    return { path, position: Number.parseInt(name, 10), bytes: size, writtenAt: mtimeMs };
  });
}
