import { compare, measure } from "../harness/measure.mjs";
import { inRepository, NODE, turnscope } from "../harness/programs.mjs";
import { times } from "../harness/report.mjs";

export const title = "Start-up";

const SMALL_LOGS = ["claude-code/01-simple-tool", "codex/01-simple", "pi/01-simple"];

export async function run({ report, rounds }) {
  const replayOf = (name) => turnscope("replay", inRepository(`fixtures/${name}/hooks.jsonl`));
  const commands = [
    ["node -e 0", [NODE, "-e", "0"]],
    ["turnscope --help", turnscope("--help"), 1.5],
    ...SMALL_LOGS.map((name) => [`turnscope replay ${name}`, replayOf(name), 3]),
  ];
  const sides = Object.fromEntries(commands.map(([name, command]) => [name, () => measure(command)]));
  const usages = await compare(sides, rounds * 7);
  const rows = commands.map(([name, , limit]) => {
    const ratio = usages[name].wall / usages["node -e 0"].wall;
    if (limit) report.atMost(`\`${name}\`: time over \`node -e 0\``, ratio, limit);
    return [`\`${name}\``, (usages[name].wall * 1000).toFixed(0), times(ratio)];
  });
  report.table(["Command", "Wall ms", "Over `node -e 0`"], rows);
}
