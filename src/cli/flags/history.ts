/** The flags that the reports share. */
import { type Command, Option } from "commander";
import { builtInAgents } from "../../agents/registry.ts";
import { readPrices } from "../../pricing/file.ts";
import { type History, type HistoryOptions, withHistory } from "../../reports/history.ts";
import { directoryAt } from "../inputs.ts";
import { Progress } from "../ui/progress.ts";
import { counted, printableLines } from "../ui/terminal.ts";

export interface HistoryFlags extends Omit<HistoryOptions, "prices" | "onProgress" | "onDiagnostic"> {
  readonly prices?: string;
  readonly json?: boolean;
}

const PROBLEMS_SHOWN = 3;

/** A flag that the command has already is left as it is. */
export function addHistoryFlags(command: Command): Command {
  const options = [
    new Option(
      "--since <when>",
      "from a date such as 2027-01-04, Jan 4 or yesterday, a span such as 7d, or all",
    ),
    new Option("--until <when>", "up to and including that date"),
    new Option("--project <name|dir>", "only this project"),
    new Option("--agent <name>", "only this agent").choices(builtInAgents.map(({ name }) => name)),
    new Option("--tz <zone>", "the time zone of dates, such as UTC or Asia/Kolkata (default: yours)"),
    new Option("--state <dir>", "the directory that holds the store"),
    new Option(
      "--agent-home <dir>",
      "only the sessions in this directory, leaving your store alone",
    ).argParser(directoryAt),
    new Option("--prices <file>", "your own prices by model, as JSON, in dollars for a million tokens"),
    new Option("--json", "print JSON"),
  ];
  for (const option of options)
    if (!command.options.some(({ long }) => long === option.long)) command.addOption(option);
  return command;
}

/** Brings the store up to date, with progress on a terminal and problems on standard error, and then calls `read`. */
export function readHistory<Result>(
  flags: HistoryFlags,
  read: (history: History) => Result | Promise<Result>,
): Promise<Result> {
  const prices = flags.prices === undefined ? undefined : readPrices(flags.prices);
  const progress = new Progress(true, () => "updating the store");
  const problems: string[] = [];
  let problemCount = 0;
  let shown = { readBytes: 0, totalBytes: 0 };
  const options: HistoryOptions = {
    ...flags,
    prices,
    onProgress({ readBytes, totalBytes }) {
      progress.expect(totalBytes - shown.totalBytes);
      progress.advance(readBytes - shown.readBytes);
      shown = { readBytes, totalBytes };
    },
    onDiagnostic({ message }) {
      if (++problemCount <= PROBLEMS_SHOWN) problems.push(message);
    },
  };
  return withHistory(options, builtInAgents, (history) => {
    progress.stop();
    const more = problemCount - problems.length;
    if (more > 0) problems.push(`There were ${counted(more, "more problem")}, which turnscope import lists.`);
    process.stderr.write(printableLines(problems, "turnscope: "));
    return read(history);
  }).finally(() => progress.stop());
}
