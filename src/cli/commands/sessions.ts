import { type Command, Option } from "commander";
import { columnsOf } from "../../exporters/text-width.ts";
import { DEFAULT_LIMIT, type ListOptions, listSessionsIn, SORTS } from "../../reports/sessions/list.ts";
import { renderSessions } from "../../reports/sessions/list-text.ts";
import { parseCount } from "../flags/count.ts";
import { addHistoryFlags, type HistoryFlags, printReport, readHistory } from "../flags/history.ts";

export function define(command: Command): void {
  command
    .addOption(new Option("--sort <order>", "what comes first").choices(SORTS).default("recent"))
    .option("--search <text>", "only sessions with this text in a prompt, a command or an error")
    .option("--limit <count>", "list this many; 0 lists all", parseCount, DEFAULT_LIMIT);
  addHistoryFlags(command).action(async (flags: HistoryFlags & ListOptions) => {
    const text = await readHistory(flags, async (history) => {
      const list = await listSessionsIn(history, flags);
      if (flags.json) return `${JSON.stringify(list)}\n`;
      return renderSessions(history, list, { ...flags, width: columnsOf(process.stdout) });
    });
    await printReport(text);
  });
}
