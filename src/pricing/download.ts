import { toDotPath } from "zod/v4/core";
import { bytesUpTo } from "../core/bytes.ts";
import { messageOf } from "../core/diagnostics.ts";
import { parseJson } from "../core/json.ts";
import { priceLibrary } from "./library.ts";
import { changesIn, type PublishedPrices, publishedPrices } from "./published.ts";
import { savePrices } from "./saved.ts";

/** The list is about 0.6 MiB. */
const MAX_BYTES = 8 * 2 ** 20;
const TIMEOUT_MS = 30_000;

/** Saves what a list in the price library's format changes, if all of it is valid. Gives the number of models. */
export async function refreshPrices(
  url = priceLibrary().REMOTE_DATA_JSON_URL,
  state?: string,
): Promise<number> {
  const changes = await downloadChanges(url).catch((error: Error) => {
    throw new Error(`cannot get prices from ${new URL(url).origin}: ${messageOf(error.cause ?? error)}`);
  });
  savePrices(changes, state);
  return changes.flatMap(({ models }) => models).length;
}

async function downloadChanges(url: string): Promise<PublishedPrices> {
  const response = await fetch(url, { signal: AbortSignal.timeout(TIMEOUT_MS) });
  if (!response.ok) throw new Error(`the server answered ${response.status}`);
  const bytes = await bytesUpTo(response.body ?? [], MAX_BYTES);
  if (!bytes) throw new Error(`the list is larger than ${MAX_BYTES / 2 ** 20} MiB`);
  const { data, error } = publishedPrices.min(1).safeParse(parseJson(new TextDecoder().decode(bytes)));
  if (data) return changesIn(data);
  const place = toDotPath(error.issues[0]?.path ?? []);
  throw new Error(`it is not a genai-prices list${place && ` (see ${place})`}`);
}
