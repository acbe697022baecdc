/** A file names an argument by its key. A dot reaches into an object, and a path covers all that lies under it. */
import type { Json } from "../../core/events.ts";

/** What is left of `path` inside `key`, or `undefined` if the path leads elsewhere. */
function within(path: string, key: string): string | undefined {
  if (path === "" || path === key) return "";
  return path[key.length] === "." && path.startsWith(key) ? path.slice(key.length + 1) : undefined;
}

/** The strings, numbers and booleans at `path`, as text. */
export function textsAt(value: Json, path: string): string[] {
  if (value === null) return [];
  if (typeof value !== "object") return path === "" ? [String(value)] : [];
  if (Array.isArray(value)) return value.flatMap((item) => textsAt(item, path));
  return Object.entries(value).flatMap(([key, item]) => {
    const rest = within(path, key);
    return rest === undefined ? [] : textsAt(item, rest);
  });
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
