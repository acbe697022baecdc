// The benchmarks that are scripts of their own and print JSON.
import { existsSync } from "node:fs";
import { measure } from "../harness/measure.mjs";
import { chromium, inRepository, script } from "../harness/programs.mjs";

const SCRIPTS = {
  page: { title: "The page", env: () => ({ CHROMIUM: chromium() }) },
  gateway: { title: "The gateway" },
  gate: {
    title: "The gate",
    judge: ({ short_commands }, report) =>
      report.atMost(
        "A judged hook's round trip with 100 rules, over none",
        short_commands.judged_hooks.ratio,
        1.1,
      ),
  },
  proxy: { title: "The proxy" },
  hooks: {
    title: "The hooks, in the real agents",
    judge(rows, report) {
      for (const { agent, ratio } of rows) {
        report.target(`A hook of ${agent}, over node -e 0`, "under 0.3x", `${ratio}x`, ratio < 0.3);
      }
    },
  },
};

const isNested = (value) => typeof value === "object" && value !== null;

/** Every figure, under the keys that lead to it. */
function figuresOf(value, path = []) {
  if (Array.isArray(value) && !value.some(isNested)) return [[path.join(" / "), value.join(", ")]];
  if (!isNested(value)) return [[path.join(" / "), value]];
  return Object.entries(value).flatMap(([key, inner]) => figuresOf(inner, [...path, key]));
}

function suiteOf(name, { title, env, args, judge }) {
  return {
    title,
    async run(bench) {
      const { stdout } = await measure(script(`bench/${name}.mjs`, ...(args?.(bench) ?? [])), {
        env: env?.(),
      });
      const result = JSON.parse(stdout);
      if (Array.isArray(result)) bench.report.table(Object.keys(result[0]), result.map(Object.values));
      else bench.report.table(["Figure", "Value"], figuresOf(result));
      judge?.(result, bench.report);
    },
  };
}

export const SCRIPT_SUITES = Object.fromEntries(
  Object.entries(SCRIPTS)
    .filter(([name]) => existsSync(inRepository(`bench/${name}.mjs`)))
    .map(([name, settings]) => [name, suiteOf(name, settings)]),
);
