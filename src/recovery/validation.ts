import type { z } from "zod";
import { toDotPath } from "zod/v4/core";

/** A value, or every reason why it was refused. */
export type Validated<Value> =
  | { readonly value: Value; readonly reasons?: undefined }
  | { readonly value?: undefined; readonly reasons: readonly string[] };

const MAX_REASONS = 100;

/** Each reason starts with its place, such as `checks[0].args[1]`. */
export function parseWith<Value>(schema: z.ZodType<Value>, input: unknown): Validated<Value> {
  const parsed = schema.safeParse(input);
  if (parsed.success) return { value: parsed.data };
  const { issues } = parsed.error;
  return refusal(
    issues.map(({ path, message }) => (path.length > 0 ? `${toDotPath(path)}: ${message}` : message)),
  );
}

export function refusal(reasons: readonly string[]): Validated<never> {
  const further = reasons.length - MAX_REASONS;
  return { reasons: further > 0 ? [...reasons.slice(0, MAX_REASONS), `and ${further} more`] : reasons };
}
