import { messageOf } from "../core/diagnostics.ts";
import { InputError } from "../core/input-error.ts";
import { readBytes } from "../logs/input.ts";
import { checkoutAt } from "../recovery/checkout.ts";
import { MAX_PLAN_BYTES, type Plan, validatePlan } from "../recovery/plan.ts";
import { inputAt } from "./inputs.ts";
import { printable, write } from "./ui/terminal.ts";

/** Prints each reason why the plan is invalid, and then throws `InputError`. */
export async function readPlan(path: string): Promise<Plan> {
  const input = inputAt(path);
  const chunks: Buffer[] = [];
  let size = 0;
  const bytes = readBytes(input, (damage) => {
    throw new Error(damage);
  });
  for await (const chunk of bytes) {
    size += chunk.length;
    if (size > MAX_PLAN_BYTES)
      throw new InputError(`${input.name} is past ${MAX_PLAN_BYTES} bytes, a plan's limit`);
    chunks.push(chunk);
  }
  let json: unknown;
  try {
    json = JSON.parse(new TextDecoder("utf-8", { fatal: true }).decode(Buffer.concat(chunks)));
  } catch (error) {
    // The parser goes on to quote a piece of the file, which could be half a secret.
    throw new InputError(
      `${input.name} is not valid JSON: ${messageOf(error).replace(/, (?:\.\.\.)?".*/s, "")}`,
    );
  }
  const { value, reasons } = validatePlan(json, checkoutAt());
  if (value) return value;
  await write(process.stderr, reasons.map((reason) => `${printable(`${input.name}: ${reason}`)}\n`).join(""));
  throw new InputError(`${input.name} is not a valid plan, so no check was run`);
}
