import { existsSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { measure } from "../harness/measure.mjs";
import { script } from "../harness/programs.mjs";

/** The median length of a tool's result. */
export const RESULT_BYTES = { small: 500, large: 5000 };

const written = new Map();

/** Writes a log with `workload.mjs`, once for all suites. Gives its path, its size and the counts of what it holds. */
export async function hookLog(
  { scratch, seed, scale },
  { agent = "claude-code", results = "small", hooks = 100_000 },
) {
  const path = join(scratch, `${agent}-${results}-${hooks}.jsonl`);
  if (!existsSync(path)) {
    const flags = [
      "--agent",
      agent,
      "--result-bytes",
      RESULT_BYTES[results],
      "--hooks",
      hooks * scale,
      "--seed",
      seed,
    ];
    const counts = JSON.parse(
      (await measure(script("bench/workload.mjs", ...flags), { outputFile: path })).stderr,
    );
    // Codex and Claude Code make a run for each turn here, but one of pi's runs has many.
    const runs = agent === "pi" ? occurrences(path, '"agent_settled"') : counts.turns;
    const scopes = counts.sessions + runs + counts.turns + counts.tools;
    written.set(path, { path, megabytes: statSync(path).size / 1e6, ...counts, runs, scopes });
  }
  return written.get(path);
}

export function occurrences(path, text) {
  const bytes = readFileSync(path);
  let count = 0;
  for (let at = bytes.indexOf(text); at !== -1; at = bytes.indexOf(text, at + 1)) count++;
  return count;
}

export const scopesInAtof = (path) => occurrences(path, '"scope_category":"end"');
