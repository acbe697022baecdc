import { deepEqual } from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { compare, measure } from "../harness/measure.mjs";
import { turnscope } from "../harness/programs.mjs";
import { megabytes, times, whole } from "../harness/report.mjs";
import { logOf, SHAPES } from "../inputs/growing-logs.mjs";
import { Homes } from "../inputs/transcripts.mjs";
import { importFrom } from "./import.mjs";

export const title = "Ten times the input";

const IMPORTS = [
  {
    name: "prompts in one imported session of Claude Code",
    agent: "claude-code",
    count: 150,
    subagentShare: 0,
  },
  { name: "prompts in one imported session of Codex", agent: "codex", count: 150 },
  { name: "prompts in one imported session of pi", agent: "pi", count: 150 },
  { name: "prompts with ten subagent files each", agent: "claude-code", count: 15, subagentShare: 1 },
];

export async function run({ report, scratch, seed, rounds }) {
  let inputs = 0;
  const newPath = () => join(scratch, `growth-${inputs++}`);

  const replayOf = (shape) => (count) => {
    const path = newPath();
    writeFileSync(path, logOf(shape, count));
    return async () => {
      const usage = await measure(turnscope("replay", path, "--atof", "/dev/null", "--json"));
      deepEqual(JSON.parse(usage.stdout).problems, [], `The log of ${shape.name} was not replayed whole.`);
      return usage;
    };
  };
  const importOf =
    ({ agent, subagentShare }) =>
    (prompts) => {
      const homes = new Homes(newPath(), seed);
      homes.addSession(agent, { prompts, subagentShare });
      return () => importFrom(homes);
    };

  // Start-up is taken off both times, or it would hide growth.
  const { idle } = await compare({ idle: replayOf(SHAPES[0])(1) }, rounds);
  const ways = [
    ...SHAPES.map((shape) => ({ ...shape, sideOf: replayOf(shape) })),
    ...IMPORTS.map((shape) => ({ ...shape, sideOf: importOf(shape) })),
  ];
  const rows = [];
  let [steepest, highest] = [0, 0];
  for (const { name, count, holdsAll, sideOf } of ways) {
    const { one, ten } = await compare(
      { one: sideOf(count), ten: sideOf(count * 10) },
      Math.ceil(rounds / 3),
    );
    const [short, long] = [one.wall - idle.wall, ten.wall - idle.wall];
    steepest = Math.max(steepest, long / short);
    if (!holdsAll) highest = Math.max(highest, ten.peak);
    const pair = (format, ...values) => values.map(format).join(" → ");
    const seconds = pair((value) => value.toFixed(2), short, long);
    rows.push([
      name,
      pair(whole, count, count * 10),
      seconds,
      times(long / short),
      pair(whole, one.peak, ten.peak),
    ]);
  }
  report.table(["What grows", "Count", "Wall s", "Growth", "Peak MB"], rows);
  report.atMost("Ten times the input: the steepest growth in time", steepest, 11);
  report.atMost("Ten times the input, little of it open at once: the highest peak", highest, 200, megabytes);
}
