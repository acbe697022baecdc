import { equal, ok } from "node:assert/strict";
import { rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { compare, measure } from "../harness/measure.mjs";
import { turnscope } from "../harness/programs.mjs";
import { megabytes, times, USAGE_COLUMNS, usageCells, whole } from "../harness/report.mjs";
import { CopiedHomes } from "../inputs/copies.mjs";
import { WRITERS } from "../inputs/transcripts.mjs";
import { withCcusage } from "./import.mjs";

export const title = "usage, sessions and show, beside ccusage";

const FIRST = "the first `usage`";
const CCUSAGE = "`ccusage daily --offline`";

export async function run({ report, scratch, seed, scale, rounds, gigabytes }) {
  const homes = new CopiedHomes(join(scratch, "reports"), seed);
  const { counts, environment, folder } = homes;
  const agents = Object.keys(WRITERS);
  while (counts.bytes < 1e9 * scale) homes.addSession(agents[counts.sessions % agents.length]);
  homes.multiply(gigabytes);
  const state = join(folder, "state");

  const asking = (args, check) => async () => {
    const result = await measure(turnscope(...args, "--state", state), { env: environment });
    equal(result.stderr.trim(), "");
    check(result.stdout);
    return result;
  };
  const usage = asking(["usage", "--since", "all", "--json"], (text) => {
    const { llm_calls, tool_calls, output_tokens } = JSON.parse(text).total;
    equal(llm_calls, counts.calls);
    equal(tool_calls, counts.tools);
    equal(output_tokens, counts.outputTokens);
  });
  const later = {
    "a later `usage`": usage,
    "`sessions`": asking(["sessions", "--since", "all"], (text) => ok(text.includes("project-"))),
    "`show last`": asking(["show", "last"], (text) => ok(text.includes("project-"))),
  };
  function first() {
    rmSync(state, { recursive: true, force: true });
    return usage();
  }
  const usages = await compare({ [CCUSAGE]: () => withCcusage(homes), [FIRST]: first, ...later }, rounds);
  const storeShare = statSync(join(state, "store.sqlite")).size / counts.bytes;
  rmSync(folder, { recursive: true });

  const theirs = usages[CCUSAGE].wall;
  const size = `${megabytes(counts.bytes / 1e6)}, ${whole(counts.sessions)} sessions, ${whole(counts.calls)} model calls`;
  report.table(
    [size, ...USAGE_COLUMNS, "Time over ccusage's"],
    Object.entries(usages).map(([name, each]) => [name, ...usageCells(each), times(each.wall / theirs)]),
  );
  report.atMost("The first `usage`: time over ccusage's", usages[FIRST].wall / theirs, 1.5);
  report.atMost("The first `usage`: peak memory", usages[FIRST].peak, 300, megabytes);
  for (const name of Object.keys(later))
    report.atLeast(`Speed of ${name} over ccusage's`, theirs / usages[name].wall, gigabytes >= 10 ? 20 : 5);
  report.atMost("The store's size over the transcripts'", storeShare, 0.1);
}
