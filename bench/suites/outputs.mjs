import { equal } from "node:assert/strict";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { startCollector } from "../harness/collector.mjs";
import { compare, measure } from "../harness/measure.mjs";
import { script, turnscope } from "../harness/programs.mjs";
import { times, USAGE_COLUMNS, usageCells } from "../harness/report.mjs";
import { hookLog, occurrences, RESULT_BYTES, scopesInAtof } from "../inputs/hook-logs.mjs";

export const title = "Replay to each output, and check, beside plain JSON";

/** Large results take five times as long, so fewer of them keep the suite short. */
const HOOKS = { small: 100_000, large: 30_000 };

export async function run(bench) {
  const { report, rounds } = bench;
  const collector = await startCollector();
  const [atof, other] = ["outputs.atof.jsonl", "outputs.other"].map((name) => join(bench.scratch, name));
  const plain = (...args) => measure(script("bench/peers/plain-json.mjs", ...args));
  const rows = [];

  for (const results of Object.keys(RESULT_BYTES)) {
    const log = await hookLog(bench, { results, hooks: HOOKS[results] });
    async function replay(flags, scopesWritten, outputFile) {
      const usage = await measure(turnscope("replay", log.path, ...flags), { outputFile });
      equal(scopesWritten(usage), log.scopes, `replay ${flags.join(" ")} did not write the log's scopes.`);
      return usage;
    }
    const counted = ({ stdout }) =>
      Object.values(JSON.parse(stdout).scopes).reduce((sum, count) => sum + count);
    const replays = {
      "parse, stringify and write the log": () => plain("--out", other, log.path),
      "replay to ATOF": () => replay(["--atof", atof], () => scopesInAtof(atof)),
      "replay to OTLP": () => replay(["--otlp", collector.url], collector.takeSpans),
      "replay to the page": () => replay(["--html", other, "--json"], counted),
      "replay to the tree": () => replay([], () => occurrences(other, "─ ") + log.sessions, other),
    };
    // Freeing the last run's file is no part of the next.
    const afresh = ([name, side]) => [
      name,
      () => {
        rmSync(name.endsWith("ATOF") ? atof : other, { force: true });
        return side();
      },
    ];
    const checks = { "parse the ATOF": () => plain(atof), check: () => measure(turnscope("check", atof)) };

    for (const sides of [Object.fromEntries(Object.entries(replays).map(afresh)), checks]) {
      const usages = await compare(sides, rounds);
      const [floor] = Object.values(usages);
      for (const [name, usage] of Object.entries(usages)) {
        const ratio = usage.wall / floor.wall;
        rows.push([results, name, ...usageCells(usage), times(ratio)]);
        if (name === "replay to ATOF")
          report.atMost(`Replay to ATOF, ${results} results: time over plain JSON`, ratio, 2);
      }
    }
  }
  report.table(["Results", "Work", ...USAGE_COLUMNS, "Time over plain JSON"], rows);
}
