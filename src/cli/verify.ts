import { type Command, InvalidArgumentError } from "commander";
import { BaseError } from "../recovery/base-checkout.ts";
import { timeoutSchema } from "../recovery/plan.ts";
import { failuresOf, verify } from "../recovery/verifier.ts";
import { EXIT, Failure } from "./exit.ts";
import { watchSignals } from "./interruption.ts";
import { readPlan } from "./plan-file.ts";
import { write } from "./terminal.ts";
import { reportAsJson, reportAsText } from "./verify-report.ts";

interface VerifyFlags {
  readonly base?: string;
  readonly checkTimeout?: number;
  readonly json?: boolean;
  readonly quiet?: boolean;
}

const UNIT_MS: Readonly<Record<string, number>> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000 };

export function define(command: Command): void {
  command
    .argument("<plan>", "the checks, as JSON; - for standard input")
    .option("--base <ref>", "run failed checks on this commit too, to tell old failures from new ones")
    .option("--check-timeout <time>", "for checks that name none (default: 30m)", toMilliseconds)
    .option("--json", "print the result as JSON")
    .option("--quiet", "leave out the checks that passed")
    .action(run);
}

function toMilliseconds(text: string): number {
  const [, count, unit = ""] = /^([\d.]+)([a-z]+)$/.exec(text) ?? [];
  const { data } = timeoutSchema.safeParse(Math.ceil(Number(count) * (UNIT_MS[unit] ?? Number.NaN)));
  if (data) return data;
  throw new InvalidArgumentError("Write a number and its unit, such as 90s, 30m or 8h, up to 596h.");
}

async function run(path: string, flags: VerifyFlags): Promise<void> {
  const plan = await readPlan(path);
  const signals = watchSignals();
  const cancellation = new AbortController();
  void signals.cutShort(new Promise(() => {})).then(() => cancellation.abort());
  const options = { base: flags.base, checkTimeoutMs: flags.checkTimeout, signal: cancellation.signal };
  const report = await verify(plan, options).catch((error: unknown) => {
    throw (
      signals.failure() ?? (error instanceof BaseError ? new Failure(error.message, EXIT.unusable) : error)
    );
  });
  await write(process.stdout, flags.json ? reportAsJson(report) : reportAsText(report, flags.quiet));
  if (failuresOf(report).length > 0) process.exitCode = EXIT.failed;
}
