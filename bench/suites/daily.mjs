import { equal, ok } from "node:assert/strict";
import { rmSync } from "node:fs";
import { join, resolve } from "node:path";
import { startCollector } from "../harness/collector.mjs";
import { compare, measure } from "../harness/measure.mjs";
import { BIN, NODE, turnscope } from "../harness/programs.mjs";
import { USAGE_COLUMNS, usageCells, whole } from "../harness/report.mjs";
import { Homes, WRITERS } from "../inputs/transcripts.mjs";

export const title = "A daily import with nothing new";

const SESSIONS = 20_000;

export async function run({ report, scratch, seed, scale, rounds, baseline }) {
  const folder = join(scratch, "daily");
  const homes = new Homes(join(folder, "homes"), seed);
  const { counts, environment } = homes;
  const agents = Object.keys(WRITERS);
  while (counts.sessions < SESSIONS * scale)
    homes.addSession(agents[counts.sessions % agents.length], { prompts: 1 });
  const collector = await startCollector();

  /** Sends the history, and gives the run that follows. */
  async function nextDay(program, state) {
    const command = [...program, "import", "--json", "--state", join(folder, state), "--otlp", collector.url];
    await measure(command, { env: environment });
    ok(collector.takeSpans() > counts.calls + counts.tools, "The first import missed some calls.");
    return async () => {
      const usage = await measure(command, { env: environment });
      equal(collector.takeSpans(), 0, "An import with nothing new sent spans.");
      return usage;
    };
  }
  const sides = { "this checkout": await nextDay(turnscope(), "ours") };
  if (baseline) sides.baseline = await nextDay([NODE, resolve(baseline, BIN)], "baseline");
  const usages = await compare(sides, rounds);
  rmSync(folder, { recursive: true });

  report.table(
    [`${whole(counts.sessions)} sessions`, ...USAGE_COLUMNS],
    Object.entries(usages).map(([name, usage]) => [name, ...usageCells(usage)]),
  );
  const [ours, theirs] = Object.values(usages);
  if (theirs) report.atMost("Daily import: CPU time over the baseline's", ours.cpu / theirs.cpu, 0.2);
}
