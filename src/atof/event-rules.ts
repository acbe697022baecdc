/** What ATOF 0.1 asks of a single event. Unknown fields, flags, categories and profile keys are legal. */
import type { Micros } from "../core/events.ts";
import { isObject } from "../core/json.ts";
import { parseTime } from "../core/time.ts";

type Fields = Record<string, unknown>;
export type Complain = (rule: string, message: string) => void;

interface FieldRule {
  readonly field: string;
  readonly expected: string;
  readonly accepts: (value: unknown) => boolean;
}

const RFC_3339 = /^\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)$/i;

const isString = (value: unknown): value is string => typeof value === "string";
export const isId = (value: unknown): value is string => isString(value) && value !== "";
const isNothing = (value: unknown): boolean => value === undefined || value === null;

const COMMON: FieldRule[] = [
  { field: "atof_version", expected: '"0.N"', accepts: (value) => isString(value) && /^0\.\d+$/.test(value) },
  { field: "uuid", expected: "a non-empty string", accepts: isId },
  {
    field: "parent_uuid",
    expected: "a non-empty string or null",
    accepts: (value) => isNothing(value) || isId(value),
  },
  { field: "name", expected: "a string", accepts: isString },
  ...["category_profile", "data", "metadata"].map((field) => ({
    field,
    expected: "an object or null",
    accepts: (value: unknown) => isNothing(value) || isObject(value),
  })),
  {
    field: "data_schema",
    expected: "null, or an object with a string name and version",
    accepts: (value) =>
      isNothing(value) || (isObject(value) && isString(value.name) && isString(value.version)),
  },
];

const SCOPE: FieldRule[] = [
  ...COMMON,
  {
    field: "scope_category",
    expected: '"start" or "end"',
    accepts: (value) => value === "start" || value === "end",
  },
  { field: "category", expected: "a non-empty string", accepts: isId },
  { field: "attributes", expected: "a sorted list of distinct lowercase strings", accepts: isFlagList },
];

const MARK: FieldRule[] = [
  ...COMMON,
  {
    field: "category",
    expected: "a non-empty string or null",
    accepts: (value) => isNothing(value) || isId(value),
  },
  ...["scope_category", "attributes"].map((field) => ({
    field,
    expected: "absent from a mark",
    accepts: (value: unknown) => value === undefined,
  })),
];

const PROFILE_STRINGS = new Map<unknown, string>([
  ["llm", "model_name"],
  ["tool", "tool_call_id"],
]);

/** Checks the fields of a scope or mark event, and returns its time if that is valid. */
export function checkFields(event: Fields, complain: Complain): Micros | undefined {
  for (const { field, expected, accepts } of event.kind === "scope" ? SCOPE : MARK) {
    if (!accepts(event[field])) complainOf(event, field, expected, complain);
  }

  const profile = isObject(event.category_profile) ? event.category_profile : {};
  if (event.category === "custom" && !isId(profile.subtype)) {
    complain("missing_field", "the category custom needs a string in category_profile.subtype");
  }
  const key = PROFILE_STRINGS.get(event.category);
  if (key !== undefined && !isNothing(profile[key]) && !isString(profile[key])) {
    complain("bad_field", `category_profile.${key} must be a string or null`);
  }

  const time = timeOf(event.timestamp);
  if (time === undefined)
    complainOf(event, "timestamp", "RFC 3339 with a zone, or whole microseconds", complain);
  return time;
}

function complainOf(event: Fields, field: string, expected: string, complain: Complain): void {
  if (event[field] === undefined) complain("missing_field", `${field} is missing; it must be ${expected}`);
  else complain("bad_field", `${field} must be ${expected}`);
}

/** Stricter than `parseTime`: the spec fixes the spelling and the unit. */
function timeOf(value: unknown): Micros | undefined {
  if (typeof value === "number") return Number.isSafeInteger(value) && value >= 0 ? value : undefined;
  return isString(value) && RFC_3339.test(value) ? parseTime(value) : undefined;
}

/** Only the spec's own flags are bound to lowercase. A vendor's has a dotted prefix. */
export function isFlagList(value: unknown): value is string[] {
  return (
    Array.isArray(value) &&
    value.every(
      (flag, index) =>
        isString(flag) &&
        (flag.includes(".") || flag === flag.toLowerCase()) &&
        (index === 0 || value[index - 1] < flag),
    )
  );
}
