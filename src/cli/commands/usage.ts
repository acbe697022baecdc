import { type Command, Option } from "commander";
import { columnsOf } from "../../exporters/text-width.ts";
import { type UsageOptions, usageIn } from "../../reports/usage.ts";
import { USAGE_KEYS, type UsageKey, usageKeys } from "../../reports/usage-keys.ts";
import { renderUsageReport, usageCsv } from "../../reports/usage-report-text.ts";
import { addHistoryFlags, type HistoryFlags, printReport, readHistory } from "../flags/history.ts";

type UsageFlags = HistoryFlags & UsageOptions & { readonly csv?: boolean };

export function define(command: Command): void {
  command.option("--by <keys>", `any of ${USAGE_KEYS.join(", ")}, joined by commas (default: day)`, addKeys);
  addHistoryFlags(command)
    .addOption(new Option("--csv", "print CSV").conflicts("json"))
    .addHelpText("after", "\nWithout --since or --until, it covers the last 30 days.")
    .action(run);
}

const addKeys = (text: string, earlier: UsageKey[] = []): UsageKey[] =>
  usageKeys([...earlier, ...text.split(",").map((name) => name.trim())]);

async function run(flags: UsageFlags): Promise<void> {
  const report = await readHistory(flags, (history) => usageIn(history, flags));
  if (flags.json) return printReport(`${JSON.stringify(report)}\n`);
  if (flags.csv) return printReport(usageCsv(report));
  await printReport(renderUsageReport(report, { ...flags, width: columnsOf(process.stdout) }));
}
