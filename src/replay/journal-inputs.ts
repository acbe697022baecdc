/** What `replay` needs in order to read a gateway's journal. */
import { existsSync, statSync } from "node:fs";
import { basename, dirname, resolve } from "node:path";
import type { Place, Problem } from "../cli/ui/summary.ts";
import { journalFolder, listSegments, SEGMENT_NAME } from "../journal/segments.ts";
import type { Input } from "../logs/input.ts";

/** A state directory, or its journal's folder, stands for the segments in it. */
export function expandJournal(path: string): string[] {
  if (!existsSync(path) || !statSync(path).isDirectory()) return [path];
  const segments = listSegments(existsSync(journalFolder(path)) ? journalFolder(path) : path);
  return segments.length > 0 ? segments.map((segment) => segment.path) : [path];
}

/** The groups of inputs to merge by time. A journal's order is not that of its times, so each segment is alone. */
export function inReadingOrder(inputs: readonly Input[]): Input[][] {
  const isSegment = ({ name }: Input): boolean => SEGMENT_NAME.test(basename(name, ".gz"));
  const keyOf = ({ name }: Input): string => `${resolve(dirname(name))}\0${basename(name, ".gz")}`;
  const segments = new Map(inputs.filter(isSegment).map((input) => [keyOf(input), input]));
  const ordered = [...segments].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, input]) => [input]);
  return [...ordered, inputs.filter((input) => !isSegment(input))].filter((group) => group.length > 0);
}

export function damaged({ input, line }: Place): Problem {
  return { code: "journal_damaged", message: "the record is damaged", input, line, skipped: true };
}
