/** A file names an argument by its key. A dot reaches into an object, and a path covers all that lies under it. */
import type { Json } from "../../core/events.ts";
import { isObject } from "../../core/json.ts";

/** What is left of `path` inside `key`, or `undefined` if the path leads elsewhere. */
function within(path: string, key: string): string | undefined {
  if (path === "" || path === key) return "";
  return path[key.length] === "." && path.startsWith(key) ? path.slice(key.length + 1) : undefined;
}

/** The strings, numbers and booleans at `path`, as text. */
export function textsAt(value: Json, path: string, found: string[] = []): string[] {
  if (Array.isArray(value)) {
    for (const item of value) textsAt(item, path, found);
  } else if (isObject(value)) {
    for (const key of Object.keys(value)) {
      const rest = within(path, key);
      if (rest !== undefined) textsAt(value[key] as Json, rest, found);
    }
  } else if (value !== null && path === "") found.push(String(value));
  return found;
}

/** A copy in which each string at `path` has gone through `change`. */
export function changeAt(value: Json, path: string, change: (text: string) => string): Json {
  if (typeof value === "string" && path === "") return change(value);
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return value.map((item) => changeAt(item, path, change));
  return Object.fromEntries(
    Object.entries(value).map(([key, item]) => {
      const rest = within(path, key);
      return [key, rest === undefined ? item : changeAt(item, rest, change)];
    }),
  );
}
