import type { Command } from "commander";
import { gatewayStatus, type StatusOptions } from "../../api/installed.ts";
import { columnsOf } from "../../exporters/text-width.ts";
import { statusText } from "../../reports/status-text.ts";
import { write } from "../ui/terminal.ts";

export function define(command: Command): void {
  command
    .option("--state <dir>", "the gateway's state directory, if it is not the installed one")
    .option("--no-content", "leave out folders and the arguments of tools")
    .option("--json", "print the status as JSON")
    .action(status);
}

async function status(flags: StatusOptions & { json?: boolean }): Promise<void> {
  const found = await gatewayStatus(flags);
  const width = columnsOf(process.stdout);
  await write(process.stdout, flags.json ? `${JSON.stringify(found)}\n` : statusText(found, { width }));
}
