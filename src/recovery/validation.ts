import type { z } from "zod";

/** A value, or every reason why it was refused. */
export type Validated<Value> =
  | { readonly value: Value; readonly reasons?: undefined }
  | { readonly value?: undefined; readonly reasons: readonly string[] };

const MAX_REASONS = 100;

/** Each reason starts with its place, such as `checks[0].args[1]`. */
export function parseWith<Value>(schema: z.ZodType<Value>, input: unknown): Validated<Value> {
  const parsed = schema.safeParse(input);
  if (parsed.success) return { value: parsed.data };
  return refusal(
    parsed.error.issues.map(({ path, message }) => {
      const place = path.map((key) => (typeof key === "number" ? `[${key}]` : `.${String(key)}`)).join("");
      return place ? `${place.slice(1)}: ${message}` : message;
    }),
  );
}

export function refusal(reasons: readonly string[]): Validated<never> {
  const further = reasons.length - MAX_REASONS;
  return { reasons: further > 0 ? [...reasons.slice(0, MAX_REASONS), `and ${further} more`] : reasons };
}
