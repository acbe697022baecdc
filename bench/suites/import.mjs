import { deepEqual } from "node:assert/strict";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { compare, measure } from "../harness/measure.mjs";
import { ccusage, script, turnscope } from "../harness/programs.mjs";
import { megabytes, times, USAGE_COLUMNS, usageCells, whole } from "../harness/report.mjs";
import { Homes, WRITERS } from "../inputs/transcripts.mjs";

export const title = "Import, beside parsing alone and ccusage";

const BYTES = 1e9;

/** Runs `turnscope import`, and checks its totals against what was written. */
export async function importFrom({ environment, counts }, ...flags) {
  const result = await measure(turnscope("import", "--json", ...flags), { env: environment });
  const { scopes, usage, problems } = JSON.parse(result.stdout);
  const outputTokens = usage.reduce((sum, row) => sum + row.output_tokens, 0);
  const found = {
    sessions: scopes.session,
    subagents: scopes.subagent,
    calls: scopes.llm,
    tools: scopes.tool,
    outputTokens,
  };
  deepEqual({ ...counts, ...found, problems }, { ...counts, problems: [] });
  return result;
}

export async function withCcusage({ environment, folder, counts }) {
  const env = { ...environment, PI_AGENT_DIR: join(folder, "pi", "sessions"), HOME: folder };
  const result = await measure([ccusage(), "daily", "--json", "--offline"], { env });
  deepEqual(JSON.parse(result.stdout).totals.outputTokens, counts.outputTokens, "ccusage missed some calls.");
  return result;
}

export async function run({ report, scratch, seed, scale, rounds }) {
  const homes = new Homes(join(scratch, "homes"), seed);
  const { counts, folder } = homes;
  const agents = Object.keys(WRITERS);
  while (counts.bytes < BYTES * scale) homes.addSession(agents[counts.sessions % agents.length]);

  const sides = {
    "parse every line": () => measure(script("bench/peers/plain-json.mjs", folder)),
    "`turnscope import`": () => importFrom(homes),
    "`ccusage daily --offline`": () => withCcusage(homes),
  };
  const usages = await compare(sides, rounds);
  rmSync(folder, { recursive: true });

  const [floor, ours] = Object.values(usages);
  const size = `${megabytes(counts.bytes / 1e6)}, ${whole(counts.sessions)} sessions, ${whole(counts.calls)} model calls`;
  report.table(
    [size, ...USAGE_COLUMNS, "Time over parsing"],
    Object.entries(usages).map(([name, usage]) => [
      name,
      ...usageCells(usage),
      times(usage.wall / floor.wall),
    ]),
  );
  report.atMost("Import: time over parsing alone", ours.wall / floor.wall, 2);
  report.atMost("Import: peak memory", ours.peak, 300, megabytes);
}
