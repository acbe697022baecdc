/** Keeps the price library's answers between runs, since loading it adds over a third to a small replay. */
import { hash } from "node:crypto";
import { createRequire } from "node:module";
import type { ListedPrice, PriceCache } from "../models/library-rates.ts";
import { type CacheFile, cacheFileFor } from "./package-cache.ts";

const MAX_PRICES = 1000;

type Prices = Map<string, ListedPrice>;

function open(): { file: CacheFile; prices: Prices; isChanged: boolean } {
  const file = cacheFileFor(createRequire(import.meta.url).resolve("@pydantic/genai-prices"), "prices");
  return { file, prices: new Map(JSON.parse(file.read()?.toString() ?? "[]")), isChanged: false };
}

/** Others can read the file, and a model's name may be private. */
const hidden = (key: string): string => hash("sha256", key, "base64");

export function storedPrices(): PriceCache {
  let cache: ReturnType<typeof open> | undefined;
  return {
    get(key): ListedPrice | undefined {
      cache ??= open();
      return cache.prices.get(hidden(key));
    },
    set(key, price): void {
      cache ??= open();
      const { file, prices, isChanged } = cache;
      if (prices.size === MAX_PRICES) return;
      prices.set(hidden(key), price);
      if (!isChanged) file.writeAtExit(() => Buffer.from(JSON.stringify([...prices])));
      cache.isChanged = true;
    },
  };
}
