/** The prices that `turnscope prices` keeps in the user's state directory. */
import { existsSync } from "node:fs";
import { join } from "node:path";
import { LIBRARY_VERSION } from "../pricing/library.ts";
import { type PublishedPrices, publishedPrices } from "../pricing/published.ts";
import { defaultStateDirectory, privateDirectory } from "../state/directory.ts";
import { replaceFileSync } from "../state/private-file.ts";
import { readStored } from "../state/stored-json.ts";
import { EXIT, Failure } from "./exit.ts";

const FORMAT = 1;

interface Saved {
  readonly format: number;
  readonly library: string;
  readonly changes: PublishedPrices;
}

export const savedPricesPath = (): string => join(defaultStateDirectory(), "published-prices.json");

export function savePrices(changes: PublishedPrices): void {
  privateDirectory(defaultStateDirectory());
  const saved: Saved = { format: FORMAT, library: LIBRARY_VERSION, changes };
  replaceFileSync(savedPricesPath(), JSON.stringify(saved));
}

export function savedPrices(): PublishedPrices | undefined {
  const path = savedPricesPath();
  if (!existsSync(path)) return undefined;
  const saved = readStored<Saved>(path, FORMAT);
  // An upgrade has brought newer prices than these were compared with.
  if (saved && saved.library !== LIBRARY_VERSION) return undefined;
  const { data } = publishedPrices.safeParse(saved?.changes);
  if (data) return data;
  throw new Failure(`${path} is damaged; run turnscope prices, or turnscope prices --reset`, EXIT.unusable);
}
