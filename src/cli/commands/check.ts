import type { Command } from "commander";
import { AtofChecker, type CheckResult } from "../../atof/atof-checker.ts";
import { InputError } from "../../core/input-error.ts";
import { readLines } from "../../core/lines.ts";
import { metered, readBytes, sizeOf } from "../../logs/input.ts";
import { EXIT } from "../exit.ts";
import { inputAt } from "../inputs.ts";
import { watchSignals } from "../interruption.ts";
import { Progress } from "../ui/progress.ts";
import { counted, printable, write } from "../ui/terminal.ts";

interface CheckFlags {
  readonly json?: boolean;
  readonly quiet?: boolean;
}

export function define(command: Command): void {
  command
    .argument("<file>", "ATOF as JSON Lines, plain or gzip; - for standard input")
    .option("--json", "print the result as JSON")
    .option("--quiet", "print violations only")
    .action(check);
}

async function check(path: string, flags: CheckFlags): Promise<void> {
  const input = inputAt(path);
  const signals = watchSignals();
  const checker = new AtofChecker();
  const progress = new Progress(!flags.quiet, () => "checking");
  progress.expect(sizeOf([input]));
  const tracked = metered(input, (bytes) => progress.advance(bytes));
  const bytes = readBytes(tracked, (damage) => {
    throw new Error(damage);
  });
  async function read(): Promise<void> {
    for await (const lines of readLines(bytes)) for (const line of lines) checker.addLine(line);
  }
  await signals.cutShort(read()).finally(() => progress.stop());
  const interruption = signals.failure();
  if (interruption) throw interruption;

  const result = checker.finish();
  if (result.events === 0)
    throw new InputError(`${input.name} holds no ATOF events; expected one on each line`);
  const valid = result.violations.length === 0;
  const file = printable(input.name);
  const report = flags.json
    ? `${JSON.stringify({ file, valid, ...result })}\n`
    : describe(file, result, flags);
  await write(process.stdout, report);
  if (!valid) process.exitCode = EXIT.failed;
}

function describe(
  file: string,
  { violations, omitted, scopes, marks }: CheckResult,
  flags: CheckFlags,
): string {
  const lines = violations.map(({ line, rule, message }) => `${file}:${line}: ${message} [${rule}]\n`);
  if (omitted > 0) lines.push(`${file}: ${counted(omitted, "more violation")} not listed\n`);
  const verdict = lines.length === 0 ? "valid ATOF" : counted(violations.length + omitted, "violation");
  if (!flags.quiet)
    lines.push(`${file}: ${verdict} (${counted(scopes, "scope")}, ${counted(marks, "mark")})\n`);
  return lines.join("");
}
