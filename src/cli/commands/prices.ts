import { rmSync } from "node:fs";
import { type Command, InvalidArgumentError, Option } from "commander";
import { messageOf } from "../../core/diagnostics.ts";
import { downloadChanges } from "../../pricing/download.ts";
import { priceLibrary } from "../../pricing/library.ts";
import { savedPricesPath, savePrices } from "../../pricing/saved.ts";
import { EXIT, Failure } from "../exit.ts";
import { counted, printable, write } from "../ui/terminal.ts";

interface PricesFlags {
  readonly url?: string;
  readonly reset?: boolean;
  readonly state?: string;
}

export function define(command: Command): void {
  command
    .option("--url <url>", "a mirror of the list that genai-prices publishes", httpUrl)
    .addOption(new Option("--reset", "go back to the bundled prices").conflicts("url"))
    .option("--state <dir>", "keep them for the commands that are given this --state")
    .action((flags: PricesFlags) => (flags.reset ? reset(flags) : refresh(flags)));
}

function httpUrl(text: string): string {
  if (/^https?:/i.test(text) && URL.canParse(text)) return text;
  throw new InvalidArgumentError("Write an address that starts with https:// or http://.");
}

function reset({ state }: PricesFlags): Promise<void> {
  rmSync(savedPricesPath(state), { force: true });
  return write(process.stdout, `Removed the prices saved in ${printable(savedPricesPath(state))}\n`);
}

async function refresh({ url = priceLibrary().REMOTE_DATA_JSON_URL, state }: PricesFlags): Promise<void> {
  const changes = await downloadChanges(url).catch((error: Error) => {
    const cause = messageOf(error.cause ?? error);
    throw new Failure(`cannot get prices from ${new URL(url).origin}: ${cause}`, EXIT.failed);
  });
  savePrices(changes, state);
  const models = counted(changes.flatMap(({ models }) => models).length, "new or changed price");
  const lines = [
    `Saved ${models} in ${printable(savedPricesPath(state))}`,
    "A running gateway uses them from its next start.",
  ];
  await write(process.stdout, `${lines.join("\n")}\n`);
}
