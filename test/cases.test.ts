// Small inputs in the shapes that people's files really have. Each expected.json has the right values and their source.
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { eventsOf, scratch, turnscope } from "./cli/running.ts";
import { checkAtof } from "./support/check-atof.ts";

const CASES = "fixtures/cases";

function run(folder, ...flags) {
  const log = join(folder, "hooks.jsonl");
  const command = existsSync(log) ? ["replay", log] : ["import", "--agent-home", join(folder, "agent-home")];
  return turnscope([...command, ...flags], "", { HOME: scratch(), NO_COLOR: "1" });
}

function figuresOf(events) {
  const starts = events.filter((event) => event.scope_category === "start");
  const startedAt = new Map(starts.map(({ uuid, timestamp }) => [uuid, Date.parse(timestamp)]));
  const ends = (role) =>
    events
      .filter((event) => event.scope_category === "end" && event.metadata.scope_role === role)
      .sort((a, b) => startedAt.get(a.uuid) - startedAt.get(b.uuid));
  const values = (role, key) => ends(role).map(({ metadata }) => metadata[key] ?? null);
  const seconds = (role) =>
    ends(role).map(({ uuid, timestamp }) => (Date.parse(timestamp) - startedAt.get(uuid)) / 1000);
  const sum = (numbers) => numbers.reduce((total, number) => total + (number ?? 0), 0);
  return {
    sessions: ends("session").length,
    runs: ends("run").length,
    llm_calls: ends("llm").length,
    tools: ends("tool").length,
    subagents: ends("subagent").length,
    failed_tools: values("tool", "outcome").filter((outcome) => outcome === "error").length,
    input_tokens: sum(values("llm", "usage").map((usage) => usage?.input_tokens)),
    output_tokens: sum(values("llm", "usage").map((usage) => usage?.output_tokens)),
    cost_usd: Number(sum(values("llm", "cost_usd")).toFixed(6)),
    run_outcomes: values("run", "outcome"),
    tool_outcomes: values("tool", "outcome"),
    subagent_outcomes: values("subagent", "outcome"),
    llm_seconds: seconds("llm"),
    tool_seconds: seconds("tool"),
    llm_finish_reasons: values("llm", "finish_reason"),
  };
}

test.for(readdirSync(CASES))("%s", async (name) => {
  const folder = join(CASES, name);
  const {
    why,
    source: _,
    run_titles_contain,
    output_contains,
    output_lacks,
    ...figures
  } = JSON.parse(readFileSync(join(folder, "expected.json"), "utf8"));

  for (const key of ["llm_seconds", "tool_seconds"].filter((key) => key in figures))
    figures[key] = figures[key].map((whole) => expect.toSatisfy((exact) => Math.abs(exact - whole) <= 0.5));

  const atof = await run(folder, "--atof", "-");

  expect(figuresOf(eventsOf(atof.stdout)), why).toMatchObject(figures);
  expect(checkAtof(atof.stdout)).toMatchObject({ events: expect.toSatisfy(Boolean), violations: [] });
  if (!run_titles_contain && !output_contains && !output_lacks) return;
  const { stdout, stderr } = await run(folder);
  if (output_contains) expect(stdout + stderr, why).toContain(output_contains);
  if (output_lacks) expect(stdout + stderr, why).not.toContain(output_lacks);
  if (run_titles_contain)
    expect(stdout.match(/─ run .*/g), why).toEqual(
      run_titles_contain.map((title) => expect.stringContaining(title)),
    );
});
