import { toDotPath } from "zod/v4/core";
import { parseJson } from "../core/json.ts";
import { changesIn, type PublishedPrices, publishedPrices } from "./published.ts";

/** The list is about 0.6 MiB. */
const MAX_BYTES = 8 * 2 ** 20;
const TIMEOUT_MS = 30_000;

async function download(url: string): Promise<string> {
  const response = await fetch(url, { signal: AbortSignal.timeout(TIMEOUT_MS) });
  if (!response.ok) throw new Error(`the server answered ${response.status}`);
  const chunks: Uint8Array[] = [];
  let bytes = 0;
  for await (const chunk of response.body ?? []) {
    bytes += chunk.length;
    if (bytes > MAX_BYTES) throw new Error(`the list is larger than ${MAX_BYTES / 2 ** 20} MiB`);
    chunks.push(chunk);
  }
  return new TextDecoder().decode(Buffer.concat(chunks));
}

/** Fetches a list in the price library's format, and gives what it changes. Throws unless all of it is valid. */
export async function downloadChanges(url: string): Promise<PublishedPrices> {
  const { data, error } = publishedPrices.min(1).safeParse(parseJson(await download(url)));
  if (data) return changesIn(data);
  const place = toDotPath(error.issues[0]?.path ?? []);
  throw new Error(`it is not a genai-prices list${place && ` (see ${place})`}`);
}
