/** Copying and comparing the arguments of a call. */
import type { Json, JsonObject } from "../core/events.ts";

/** Far above any tool's schema, and far below what the stack holds. */
const MAX_DEPTH = 200;

function typeOf(value: unknown): string {
  if (value === null) return "null";
  if (Array.isArray(value)) return "array";
  if (typeof value === "number" && !Number.isFinite(value)) return String(value);
  return typeof value;
}

/** A copy that no rule can change behind the others' backs. Throws past `MAX_DEPTH`. */
export function frozenCopy<Value extends Json>(value: Value, depth = 0): Value {
  if (typeof value !== "object" || value === null) return value;
  if (depth >= MAX_DEPTH) throw new RangeError(`the arguments nest more than ${MAX_DEPTH} levels deep`);
  const copy = Array.isArray(value)
    ? Array.from(value, (item) => frozenCopy(item, depth + 1))
    : Object.fromEntries(Object.entries(value).map(([key, item]) => [key, frozenCopy(item, depth + 1)]));
  return Object.freeze(copy) as Value;
}

/** The first change to anything but a value. Agents validate arguments before their hook, and not again. */
export function shapeChange(before: Json, after: Json, path = "input"): string | undefined {
  const type = typeOf(before);
  if (type !== typeOf(after)) return `${path} changed from ${type} to ${typeOf(after)}`;
  if (type !== "array" && type !== "object") return undefined;
  const [old, next] = [before as JsonObject, after as JsonObject];
  if (type === "array" && old.length !== next.length) {
    return `${path} changed from ${old.length} to ${next.length} items`;
  }
  const added = Object.keys(next).find((key) => !Object.hasOwn(old, key));
  if (added !== undefined) return `${path}.${added} was added`;
  for (const [key, value] of Object.entries(old)) {
    const inner = type === "array" ? `${path}[${key}]` : `${path}.${key}`;
    const change = Object.hasOwn(next, key)
      ? shapeChange(value, next[key] as Json, inner)
      : `${inner} was removed`;
    if (change) return change;
  }
  return undefined;
}

/** Parsing may have rounded such a number. */
export function holdsUnsafeInteger(value: Json): boolean {
  if (typeof value === "number") return Math.abs(value) > Number.MAX_SAFE_INTEGER;
  return typeof value === "object" && value !== null && Object.values(value).some(holdsUnsafeInteger);
}
