import { execFileSync } from "node:child_process";
import { compare, measure } from "../harness/measure.mjs";
import { inRepository, NODE, turnscope } from "../harness/programs.mjs";
import { times } from "../harness/report.mjs";

export const title = "Start-up";

/** Codex's hooks report model calls, so its log also loads the price library. */
const SMALL_LOGS = ["claude-code/01-simple-tool", "codex/01-simple", "pi/01-simple"];

/** Builds of Node differ several times over in how fast they start, so the user's own is measured too. */
export async function run({ report, rounds }) {
  const rows = [];
  for (const node of new Set([process.execPath, NODE])) {
    const version = execFileSync(node, ["--version"], { encoding: "utf8" }).trim();
    const ours = (...args) => [node, ...turnscope(...args).slice(1)];
    const replayOf = (name) => ours("replay", inRepository(`fixtures/${name}/hooks.jsonl`));
    const commands = [
      ["node -e 0", [node, "-e", "0"]],
      ["turnscope --help", ours("--help")],
      ...SMALL_LOGS.map((name) => [`turnscope replay ${name}`, replayOf(name), 7]),
    ];
    const sides = Object.fromEntries(commands.map(([name, command]) => [name, () => measure(command)]));
    const usages = await compare(sides, rounds * 7);
    for (const [name, , limit] of commands) {
      const ratio = usages[name].wall / usages["node -e 0"].wall;
      if (limit) report.atMost(`\`${name}\` on Node ${version}: time over \`node -e 0\``, ratio, limit);
      rows.push([version, `\`${name}\``, (usages[name].wall * 1000).toFixed(0), times(ratio)]);
    }
  }
  report.table(["Node", "Command", "Wall ms", "Over `node -e 0`"], rows);
}
