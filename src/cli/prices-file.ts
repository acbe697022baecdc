import { InputError } from "../logs/input.ts";
import { type PriceOverrides, priceOverrides } from "../pricing/rates.ts";
import { readJsonFile } from "../settings/json-file.ts";

/** Throws `InputError`. */
export function readPrices(path: string): PriceOverrides {
  return readJsonFile(path, { noun: "prices", schema: priceOverrides, Refusal: InputError });
}
