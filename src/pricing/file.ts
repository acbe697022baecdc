import { InputError } from "../core/input-error.ts";
import { readJsonFile } from "../settings/json-file.ts";
import { type PriceOverrides, priceOverrides } from "./rates.ts";

/** Throws `InputError`. */
export function readPrices(path: string): PriceOverrides {
  return readJsonFile(path, { noun: "prices", schema: priceOverrides, Refusal: InputError });
}
