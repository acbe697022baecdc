import { type Command, InvalidArgumentError, Option } from "commander";
import type { Attributes } from "../../core/events.ts";

/** The flags that mean the same for every command that makes traces. `openOutputs` acts on them. */
export interface OutputFlags {
  readonly atof?: string;
  readonly otlp?: string;
  readonly html?: string;
  readonly overwrite?: boolean;
  /** Without either flag, ATOF keeps content and OTLP and the page do not. */
  readonly content?: boolean;
  readonly attr?: Attributes;
  readonly mask?: RegExp[];
  readonly prices?: string;
  /** It may hold downloaded prices. */
  readonly state?: string;
  readonly tracePer: "run" | "session";
  readonly json?: boolean;
  readonly quiet?: boolean;
}

/** A `live` command appends to its ATOF file. A `batch` command writes a new one, and prints a tree by default. */
export type OutputMode = "batch" | "live";

export function addOutputFlags(command: Command, mode: OutputMode): Command {
  command
    .option("--atof <file>", "write ATOF; - for standard output")
    .option("--otlp <url>", "send spans to an OTLP/HTTP endpoint, such as http://localhost:4318")
    .option("--html <file>", "write a page that shows the traces offline");
  if (mode === "batch") command.option("--overwrite", "replace an output file that is not empty");
  return command
    .option("--content", "include prompts, arguments and results in every output")
    .option("--no-content", "include them in none, not even ATOF")
    .option("--attr <key=value>", "label every scope (repeatable)", addAttribute)
    .option("--mask <pattern>", "also mask what this regular expression matches (repeatable)", addPattern)
    .option("--prices <file>", "your own prices by model, as JSON, in dollars for a million tokens")
    .addOption(
      new Option("--trace-per <scope>", "what one trace holds")
        .choices(["run", "session"])
        .default(mode === "batch" ? "session" : "run"),
    )
    .option("--json", "print the summary as JSON")
    .option("--quiet", "print no progress or summary, only problems");
}

function addAttribute(pair: string, earlier: Attributes | undefined): Attributes {
  const at = pair.indexOf("=");
  if (at < 1) throw new InvalidArgumentError("Write it as KEY=VALUE, such as user.id=alice.");
  return { ...earlier, [pair.slice(0, at)]: pair.slice(at + 1) };
}

function addPattern(source: string, earlier: RegExp[] = []): RegExp[] {
  try {
    return [...earlier, new RegExp(source)];
  } catch {
    throw new InvalidArgumentError("It is not a valid JavaScript regular expression.");
  }
}
