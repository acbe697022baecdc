import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { renderTree } from "../../src/index.ts";
import { expectInvariants } from "../support/invariants.ts";
import { FIXTURES, hookLogs, hooksOf, readHooks, trace } from "../support/recordings.ts";
import {
  drawTrees,
  expectSubagents,
  expectTokens,
  expectToolPlaces,
  matchTools,
  visibleCalls,
} from "../support/truth.ts";

/** `truth.json` counts messages that joined a running run as prompts. */
const STEERING = { "pi/05-queued": 2, "codex/13-odd-tools": 1 };

const isWire = ({ agent, file }) => agent === "pi" && file === "hooks.jsonl";

/** Whether Codex's hooks show how a tool ended. This asks the recording, so that a lost outcome cannot excuse itself. */
function codexTells(hooks, { id, name, outcome }) {
  const payloads = hooks.map(({ payload }) => payload);
  const own = payloads.filter(({ tool_use_id }) => tool_use_id === id);
  // A shell command's hook has its output but no exit code.
  if (own.some(({ hook_event_name }) => hook_event_name === "PostToolUse")) return name !== "exec_command";
  return (
    outcome === "interrupted" &&
    payloads.some(
      ({ hook_event_name, turn_id }) => hook_event_name === "Interrupt" && turn_id === own[0].turn_id,
    )
  );
}

describe.each(hookLogs)("$title", async (log) => {
  const { agent, truth, hooks } = log;
  const traced = await trace(hooks);
  const tools = matchTools(traced, truth);

  test("keeps the invariants, and loses nothing", () => {
    expectInvariants(traced.events);
    expect(traced.diagnostics).toEqual([]);
    expect(traced.stats).toMatchObject({ hooks: hooks.length, repeats: 0, openScopes: 0, openSessions: 0 });
  });

  test("has the sessions, runs and subagents that the script made", () => {
    expect(new Set(traced.ends("session").map(({ metadata }) => metadata.session_id)).size).toBe(
      truth.sessions,
    );
    expect(traced.ends("run")).toHaveLength(truth.prompts - (STEERING[log.name] ?? 0));
    if (agent === "pi") expect(traced.ends("turn")).toHaveLength(truth.turns);
    expectSubagents(traced, truth);
  });

  test("has each tool that fired a hook, with its counters", () => {
    const text = JSON.stringify(hooks);
    const hooked = ({ id, why }) => text.includes(id ? `"${id}"` : why.split(": ")[1]);
    expect(tools.filter(({ expected, end }) => !end && hooked(expected))).toEqual([]);
    // A patch sent through Codex's shell is a nested call that the model never made.
    const others = traced.ends("tool").filter((end) => !tools.some((tool) => tool.end === end));
    expect(others.map(({ start }) => start.name)).toEqual(
      log.name === "codex/13-odd-tools" ? ["apply_patch"] : [],
    );
    expectToolPlaces(traced, log, tools);
  });

  test("gives each tool its true outcome, and says unknown only where no hook tells it", () => {
    for (const { expected, end } of tools.filter(({ end }) => end)) {
      // The wire format has one word for every failure.
      const allowed = [expected.outcome, ...(isWire(log) && expected.outcome !== "ok" ? ["error"] : [])];
      // The other agents report every tool's end, unless the user typed it or the agent was killed.
      const isUntold =
        agent === "codex"
          ? !codexTells(hooks, expected)
          : expected.name === "user_bash" || (expected.outcome === "interrupted" && end.metadata.inferred);
      if (isUntold) allowed.push("unknown");
      expect(allowed, expected.id).toContain(end.metadata.outcome);
    }
  });

  test("draws the expected tree", async () => {
    const file = log.file === "hooks.jsonl" ? "tree.txt" : "tree-native.txt";
    await expect(drawTrees(traced, renderTree)).toMatchFileSnapshot(join(log.directory, file));
  });
});

// Claude Code's hooks and pi's wire format say nothing of model calls.
test.each(hookLogs.filter((log) => log.agent !== "claude-code" && !isWire(log)))(
  "$title has the model calls and their tokens",
  async (log) => {
    const traced = await trace(log.hooks);
    // A cache refresh reports its usage only in the session file.
    const calls = visibleCalls(log);
    expectTokens(
      traced,
      calls.filter(({ purpose }) => purpose !== "cache_warming"),
    );
    if (log.agent !== "pi") return;
    const ours = traced.ends("llm").sort((a, b) => a.start.at - b.start.at);
    expect(
      ours.map(({ metadata: call }) => [call.turn_seq ?? null, call.attempt_index ?? null, call.outcome]),
    ).toEqual(calls.map((call) => [call.turn_seq, call.attempt_index, call.outcome]));
  },
);

describe("a run's end", () => {
  const summary = async (title) =>
    (await trace(hooksOf(title)))
      .ends("run")
      .map(({ metadata: run }) => [run.outcome, run.attempts, run.llm_retries, run.retried]);

  test("pi: recovered, out of retries, not retried, and clean", async () => {
    expect(await summary("pi/03-retry/native")).toEqual([
      ["ok", 5, 4, true],
      ["error", 4, 3, true],
      ["error", 1, 0, false],
      ["ok", 1, 0, false],
    ]);
  });

  test("pi: a queued follow-up is another attempt but no retry", async () => {
    expect((await summary("pi/05-queued/native"))[1]).toEqual(["ok", 2, 0, false]);
  });

  test("Codex: a resent request is a retry but no attempt", async () => {
    expect((await summary("codex/03")).slice(0, 4)).toEqual([
      ["ok", 1, 1, true],
      ["ok", 1, 2, true],
      ["ok", 1, 1, true],
      ["error", 1, 0, false],
    ]);
  });

  test("a blocked stop is another attempt, and without model calls nothing is said of retries", async () => {
    expect(await summary("codex/05")).toEqual([["ok", 2, 0, false]]);
    expect((await summary("claude-code/05"))[0]).toEqual(["ok", 2, undefined, undefined]);
  });
});

test("each of Claude Code's rare hooks is a mark with its own name", async () => {
  const hooks = readHooks(join(FIXTURES, "claude-code/extra/rare-events/hooks.jsonl"));
  const traced = await trace(hooks);
  expectInvariants(traced.events);
  const scoped = /^(Session(Start|End)|UserPromptSubmit|Stop|(Pre|Post)ToolUse)$/;
  const expected = hooks.map(({ payload }) => payload.hook_event_name).filter((name) => !scoped.test(name));
  expect(traced.events.filter(({ kind }) => kind === "mark").map(({ name }) => name)).toEqual(expected);
  expect(traced.events[0].metadata).toMatchObject({ hook_event_name: "SessionStart", inferred: undefined });
});
