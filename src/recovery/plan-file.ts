import { bytesUpTo } from "../core/bytes.ts";
import { messageOf } from "../core/diagnostics.ts";
import { InputError } from "../core/input-error.ts";
import { type Input, readBytes } from "../logs/input.ts";
import { checkoutAt } from "./checkout.ts";
import { MAX_PLAN_BYTES, type Plan, validatePlan } from "./plan.ts";
import type { Validated } from "./validation.ts";

/** Throws `InputError` for what is too long, or is not JSON. */
export async function readPlan(input: Input): Promise<Validated<Plan>> {
  const stream = readBytes(input, (damage) => {
    throw new Error(damage);
  });
  const bytes = await bytesUpTo(stream, MAX_PLAN_BYTES);
  if (!bytes) throw new InputError(`${input.name} is past ${MAX_PLAN_BYTES} bytes, a plan's limit`);
  let json: unknown;
  try {
    json = JSON.parse(new TextDecoder("utf-8", { fatal: true }).decode(bytes));
  } catch (error) {
    // The parser goes on to quote a piece of the file, which could be half a secret.
    const cause = messageOf(error).replace(/, (?:\.\.\.)?".*/s, "");
    throw new InputError(`${input.name} is not valid JSON: ${cause}`);
  }
  return validatePlan(json, checkoutAt());
}
