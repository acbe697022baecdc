import { readFileSync } from "node:fs";
import { z } from "zod";
import { messageOf } from "../core/diagnostics.ts";
import { parseJson } from "../core/json.ts";
import { type PriceOverrides, priceOverrides } from "../models/prices.ts";
import { EXIT, Failure } from "./exit.ts";

export function readPrices(path: string): PriceOverrides {
  try {
    const json = parseJson(new TextDecoder().decode(readFileSync(path)));
    if (json === undefined) throw new Error("it is not valid JSON in UTF-8");
    const { data, error } = priceOverrides.safeParse(json);
    if (error) throw new Error(z.prettifyError(error).replaceAll(/\s+/g, " "));
    return data;
  } catch (error) {
    throw new Failure(`cannot use the prices in ${path}: ${messageOf(error)}`, EXIT.unusable);
  }
}
