import { type Command, InvalidArgumentError, Option } from "commander";
import { forgetPrices, refreshPrices, savedPricesPath } from "../../pricing/saved.ts";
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
    .action(run);
}

function httpUrl(text: string): string {
  if (/^https?:/i.test(text) && URL.canParse(text)) return text;
  throw new InvalidArgumentError("Write an address that starts with https:// or http://.");
}

async function run({ url, reset, state }: PricesFlags): Promise<void> {
  const path = printable(savedPricesPath(state));
  if (reset) {
    forgetPrices(state);
    return write(process.stdout, `Removed the prices saved in ${path}\n`);
  }
  const models = counted(await refreshPrices(url, state), "new or changed price");
  await write(
    process.stdout,
    `Saved ${models} in ${path}\nA running gateway uses them from its next start.\n`,
  );
}
