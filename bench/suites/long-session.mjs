import { equal, ok } from "node:assert/strict";
import { readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { compare, measure } from "../harness/measure.mjs";
import { turnscope } from "../harness/programs.mjs";
import { megabytes, times, USAGE_COLUMNS, usageCells, whole } from "../harness/report.mjs";
import { occurrences } from "../inputs/hook-logs.mjs";
import { Homes } from "../inputs/transcripts.mjs";
import { importFrom } from "./import.mjs";

export const title = "Printing one long session";

/** About 1 GB of Claude Code's rows. */
const PROMPTS = 8500;

export async function run({ report, scratch, seed, scale, rounds }) {
  const homes = new Homes(join(scratch, "long-session"), seed);
  const { counts, folder, environment } = homes;
  homes.addSession("claude-code", { prompts: Math.ceil(PROMPTS * scale) });
  const [file] = readdirSync(folder, { recursive: true }).filter(
    (path) => path.endsWith(".jsonl") && !path.includes("subagents"),
  );
  const outputFile = join(folder, "tree.txt");

  async function print(...args) {
    const usage = await measure(turnscope(...args), { env: environment, outputFile });
    // An import folds a long session to its runs.
    if (args[0] === "import") {
      ok(occurrences(outputFile, "─ run ") > 0, "The tree lacks its runs.");
      return usage;
    }
    equal(occurrences(outputFile, "─ llm "), counts.calls, "The tree lacks some model calls.");
    equal(occurrences(outputFile, "─ tool "), counts.tools, "The tree lacks some tool calls.");
    return usage;
  }
  const sides = {
    "`import --json`, with no tree": () => importFrom(homes),
    "`import`": () => print("import"),
    "`replay`": () => print("replay", join(folder, file)),
  };
  const usages = Object.entries(await compare(sides, Math.ceil(rounds / 3)));
  rmSync(folder, { recursive: true });

  const [[, floor], ...printed] = usages;
  const size = `${megabytes(counts.bytes / 1e6)}, ${whole(counts.calls + counts.tools)} calls`;
  report.table(
    [size, ...USAGE_COLUMNS, "Peak over no tree"],
    usages.map(([name, usage]) => [name, ...usageCells(usage), times(usage.peak / floor.peak)]),
  );
  for (const [name, { peak }] of printed)
    report.atMost(`One long session's tree, by ${name}: peak memory`, peak, 300, megabytes);
}
