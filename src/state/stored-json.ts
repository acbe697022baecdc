import { isObject, parseJson } from "../core/json.ts";
import { StateError } from "./directory.ts";
import { readIfPresent } from "./private-file.ts";

/** Throws `StateError` for what a later release wrote, since reading it wrongly could lose or double events. */
export function checkFormat(what: string, found: unknown, known: number): void {
  if (found === known) return;
  throw new StateError(
    `${what} has format ${Number(found)}, and this version of Turnscope reads format ${known}. Upgrade it.`,
  );
}

/** Reads a JSON file of ours that has a `format`. Gives `undefined` if it is missing or damaged. */
export function readStored<Stored extends { readonly format: number }>(
  path: string,
  format: number,
): Stored | undefined {
  const stored = parseJson(readIfPresent(path) ?? "");
  if (!isObject(stored) || typeof stored.format !== "number") return undefined;
  checkFormat(path, stored.format, format);
  return stored as Stored;
}
