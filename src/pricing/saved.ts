/** The prices that `turnscope prices` keeps in the user's state directory. */
import { existsSync, rmSync, statSync } from "node:fs";
import { InputError } from "../core/input-error.ts";
import { defaultStateDirectory, privateDirectory } from "../state/directory.ts";
import { statePath } from "../state/layout.ts";
import { replaceFileSync } from "../state/private-file.ts";
import { readStored } from "../state/stored-json.ts";
import { LIBRARY_VERSION } from "./library.ts";
import { type PublishedPrices, publishedPrices } from "./published.ts";

const FORMAT = 1;

interface Saved {
  readonly format: number;
  readonly library: string;
  readonly changes: PublishedPrices;
}

export const savedPricesPath = (state = defaultStateDirectory()): string => statePath(state, "prices");

export const forgetPrices = (state?: string): void => rmSync(savedPricesPath(state), { force: true });

export function savePrices(changes: PublishedPrices, state = defaultStateDirectory()): void {
  privateDirectory(state);
  const saved: Saved = { format: FORMAT, library: LIBRARY_VERSION, changes };
  replaceFileSync(savedPricesPath(state), JSON.stringify(saved));
}

/** Of the downloads in `state` and in the default directory, the later one counts. */
export function savedPrices(state: string | undefined): PublishedPrices | undefined {
  const [path] = [savedPricesPath(state), savedPricesPath()]
    .filter((each) => existsSync(each))
    .sort((a, b) => statSync(b).mtimeMs - statSync(a).mtimeMs);
  if (path === undefined) return undefined;
  const saved = readStored<Saved>(path, FORMAT);
  // An upgrade has brought newer prices than these were compared with.
  if (saved && saved.library !== LIBRARY_VERSION) return undefined;
  const { data } = publishedPrices.safeParse(saved?.changes);
  if (data) return data;
  throw new InputError(`${path} is damaged; run turnscope prices, or delete it`);
}
