import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { renderTree } from "../../src/index.ts";
import { expectInvariants } from "../support/invariants.ts";
import { hookLogs, imported, recordings, trace } from "../support/recordings.ts";
import {
  drawTrees,
  expectSubagents,
  expectTokens,
  expectToolPlaces,
  matchTools,
  visibleCalls,
} from "../support/truth.ts";

/** Tools that leave no row: nested pi calls, and calls refused before they ran inside a script or a user's shell. */
const hasNoRow = ({ id, name, outcome, parent }, agent) =>
  (agent === "pi" && (id === null || id.includes("/"))) ||
  (name !== "exec" && parent && outcome === "blocked");

function expectOutcomes({ agent, name }, tools) {
  for (const { expected, end } of tools.filter(({ end }) => end)) {
    const allowed = [expected.outcome];
    // pi writes a blocked call as an error.
    if (agent === "pi" && expected.outcome === "blocked") allowed.push("error", "unknown");
    // pi 0.84 says nothing true of a tool that SIGTERM killed.
    if (name === "pi/08d-sigterm-v0.84") allowed.push("unknown");
    expect(allowed, expected.id).toContain(end.metadata.outcome);
  }
}

const successes = (calls) => calls.filter((call) => call.output_tokens > 0).length;

function expectCalls(traced, recording) {
  const calls = visibleCalls(recording);
  expectTokens(traced, calls);
  expect(traced.ends("llm").filter(({ metadata }) => metadata.usage)).toHaveLength(successes(calls));
  if (recording.agent === "claude-code") {
    const requests = recording.truth.llm_calls.filter(({ purpose }) => purpose !== "auxiliary");
    expect(traced.ends("llm")).toHaveLength(requests.length);
  }
}

describe.each(hookLogs)("$title with its transcripts", async (log) => {
  const alone = await trace(log.hooks);
  const traced = await trace(log.hooks, { transcripts: log.home });
  const tools = matchTools(traced, log.truth);

  test("keeps the invariants and the hooks' runs and turns", () => {
    expectInvariants(traced.events);
    expect(traced.diagnostics).toEqual([]);
    const counters = (of, role) =>
      of
        .ends(role)
        .map(({ metadata: m }) => `${m.session_id} ${m.run_seq} ${m.attempt_index} ${m.turn_seq}`)
        .sort();
    for (const role of ["session", "run", "turn"])
      expect(counters(traced, role)).toEqual(counters(alone, role));
  });

  test("counts each model call once, to the token", () => expectCalls(traced, log));

  test("has every tool in its place, with its true outcome", () => {
    expect(tools.filter(({ end, expected }) => !end && expected.id !== null)).toEqual([]);
    expectToolPlaces(traced, log, tools);
    expectOutcomes(log, tools);
  });

  test("links subagents exactly", () => {
    expectSubagents(traced, log.truth);
    expect(traced.ends("subagent").filter(({ start }) => start.metadata.inferred)).toEqual([]);
  });
});

test.each(hookLogs.filter(({ file }) => file === "hooks.jsonl"))(
  "$title with its transcripts draws the expected tree",
  async (log) => {
    const traced = await trace(log.hooks, { transcripts: log.home });
    await expect(drawTrees(traced, renderTree)).toMatchFileSnapshot(join(log.directory, "tree-joined.txt"));
  },
);

describe.each(recordings)("$name imported", async (recording) => {
  const { agent, home, truth } = recording;
  const traced = await imported({ homes: { pi: home, codex: home, "claude-code": home } });
  const tools = matchTools(traced, truth);

  test("keeps the invariants, and finds each session once", () => {
    expectInvariants(traced.events);
    expect(traced.diagnostics).toEqual([]);
    expect(traced.ends("session").map(({ metadata }) => metadata.agent_kind)).toEqual(
      Array(truth.sessions).fill(agent),
    );
    if (agent === "pi") expect(traced.ends("turn")).toHaveLength(truth.turns);
    else
      expect(traced.ends("run")).toHaveLength(
        truth.prompts - (recording.name === "codex/13-odd-tools" ? 1 : 0),
      );
  });

  test("counts each model call once, to the token", () => expectCalls(traced, recording));

  test("has every tool in its place, with its true outcome", () => {
    expect(tools.filter(({ end, expected }) => !end && !hasNoRow(expected, agent))).toEqual([]);
    expectToolPlaces(traced, recording, tools);
    expectOutcomes(recording, tools);
    expectSubagents(traced, truth);
  });

  test("draws the expected tree", async () => {
    await expect(drawTrees(traced, renderTree)).toMatchFileSnapshot(
      join(recording.directory, "tree-imported.txt"),
    );
  });
});
