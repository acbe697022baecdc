import { equal } from "node:assert/strict";
import { measure } from "../harness/measure.mjs";
import { script } from "../harness/programs.mjs";
import { times } from "../harness/report.mjs";
import { hookLog } from "../inputs/hook-logs.mjs";

export const title = "One call of ingest, with an ATOF exporter";

const LOGS = [
  { agent: "claude-code", results: "small" },
  { agent: "claude-code", results: "large" },
  { agent: "codex", results: "small" },
  { agent: "pi", results: "small" },
];

export async function run(bench) {
  const rows = [];
  for (const { agent, results } of LOGS) {
    const log = await hookLog(bench, { agent, results });
    const { parse, ingest, stats } = JSON.parse(
      (await measure(script("bench/suites/ingest-host.mjs", log.path))).stdout,
    );
    equal(stats.scopes.tool, log.tools, "ingest did not make a scope of each tool call.");
    const micros = [ingest.mean, ingest.median, ingest.p99].map((value) => value.toFixed(1));
    rows.push([agent, results, ...micros, times(ingest.mean / parse.mean)]);
  }
  bench.report.table(
    ["Agent", "Results", "Mean µs", "Median µs", "p99 µs", "Mean over the hook's JSON.parse"],
    rows,
  );
}
