import { fstatSync, statSync } from "node:fs";
import { InvalidArgumentError } from "commander";
import { existingFile, type NamedInput } from "../logs/input.ts";

/** `-` is standard input. Throws `InputError` at once for a path that is missing. */
export function inputAt(path: string): NamedInput {
  return path === "-"
    ? { name: "stdin", open: () => process.stdin, stats: fstatSync(0) }
    : existingFile(path);
}

/** Parses a flag that names a directory, so that a mistyped one is not taken for an empty one. */
export function directoryAt(path: string): string {
  if (statSync(path, { throwIfNoEntry: false })?.isDirectory()) return path;
  throw new InvalidArgumentError("There is no such directory.");
}
