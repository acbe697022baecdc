import { createRequire } from "node:module";
import type * as PriceLibrary from "@pydantic/genai-prices";

/** Saved prices are changes to this version's data, and mean nothing beside another's. */
export const LIBRARY_VERSION = "0.1.13";

let library: typeof PriceLibrary | undefined;

/** Loading takes 30 ms, which a trace with no model calls should not pay. */
export function priceLibrary(): typeof PriceLibrary {
  library ??= createRequire(import.meta.url)("@pydantic/genai-prices") as typeof PriceLibrary;
  return library;
}
