/** Claude Code's terminal can write a request's row before the rows that led to it. */
import { afterEach, describe, expect, test, vi } from "vitest";
import { parseTime } from "../../src/core/time.ts";
import { expectInvariants } from "../support/invariants.ts";
import { hookLogs, imported, trace } from "../support/recordings.ts";
import { expectSubagents, expectTokens, visibleCalls } from "../support/truth.ts";
import { changedHome, logOf } from "./homes.ts";
import { live, shape } from "./live.ts";

afterEach(() => vi.useRealTimers());

const isRequest = (row) => row.type === "api-request";
const isPrompt = ({ type, message, toolUseResult }) =>
  type === "user" && toolUseResult === undefined && message.content[0]?.type !== "tool_result";
const importOf = (home) => imported({ homes: { "claude-code": home } });
const inputsOf = (traced) => traced.ends().map(({ start }) => [start.role, start.data]);

function beforeTheirPrompts(rows) {
  const moved = [];
  for (const row of rows) {
    const cause = moved.findLastIndex(({ type }) => /^(?:user|assistant|api-request)$/.test(type));
    moved.splice(isRequest(row) && isPrompt(moved[cause]) ? cause : moved.length, 0, row);
  }
  return moved;
}

function beforeEverything(rows) {
  const first = rows.findIndex(({ type }) => type === "user");
  const rest = rows.slice(first);
  return [...rows.slice(0, first), ...rest.filter(isRequest), ...rest.filter((row) => !isRequest(row))];
}

/** Ten times as slow, so that a follower looks at the file between two rows. */
function slowed(log, change) {
  const origin = parseTime(log.hooks[0].ts);
  const slow = (time) => time && new Date((origin + (parseTime(time) - origin) * 10) / 1000).toISOString();
  const home = changedHome(log, (rows) =>
    change(rows).map((row) => ({ ...row, timestamp: slow(row.timestamp) })),
  );
  return { home, hooks: log.hooks.map((hook) => ({ ...hook, ts: slow(hook.ts) })) };
}

function expectTruth(traced, log) {
  expectInvariants(traced.events);
  expect(traced.ends("run")).toHaveLength(log.truth.prompts);
  expect(traced.ends("llm")).toHaveLength(
    log.truth.llm_calls.filter(({ purpose }) => purpose !== "auxiliary").length,
  );
  expectTokens(traced, visibleCalls(log));
  expectSubagents(traced, log.truth);
}

describe.each(hookLogs.filter(({ agent }) => agent === "claude-code"))("$name", (log) => {
  describe.each([
    ["their prompts", beforeTheirPrompts],
    ["every message", beforeEverything],
  ])("with requests before %s", (_, reorder) => {
    test.each([
      ["imported", importOf],
      ["joined with hooks", (home) => trace(log.hooks, { transcripts: home })],
    ])("gives the true tree, %s", async (_, read) => {
      const [traced, inOrder] = [await read(changedHome(log, reorder)), await read(log.home)];
      expectTruth(traced, log);
      expect(shape(traced)).toEqual(shape(inOrder));
      expect(inputsOf(traced)).toEqual(inputsOf(inOrder));
    });
  });

  test("gives the true tree when a growing file pauses between a request and its prompt", async () => {
    const expected = shape(await trace(log.hooks, { transcripts: log.home }));
    const traced = await live(slowed(log, beforeTheirPrompts), (row) => (isPrompt(row) ? 700 : 0));
    expectTruth(traced, log);
    expect(shape(traced)).toEqual(expected);
  });
});

describe("a request still shows", () => {
  const log = logOf("claude-code/07");
  const runsOf = async (change) => {
    const traced = await importOf(changedHome(log, change));
    expectInvariants(traced.events);
    return traced.ends("run").map(({ start, metadata }) => ({
      prompt: start.data?.prompt,
      calls: traced
        .ends("llm")
        .filter((call) => call.metadata.run_seq === metadata.run_seq)
        .map((call) => call.metadata.outcome),
    }));
  };
  const promptsIn = (rows) => rows.flatMap((row, index) => (isPrompt(row) ? index : []));
  const throughRequest = (rows, prompt) =>
    rows.slice(0, rows.findIndex((row, index) => index > prompt && isRequest(row)) + 1);
  const answered = { prompt: expect.any(String), calls: ["ok", "ok"] };
  const unanswered = { prompt: expect.any(String), calls: ["unknown"] };

  test("with no prompt", async () => {
    const runs = await runsOf((rows) => rows.toSpliced(promptsIn(rows)[1], 1));
    expect(runs).toEqual([answered, { calls: ["ok", "ok"] }, answered]);
  });

  test("with no reply, before its prompt at the file's end", async () => {
    const runs = await runsOf((rows) => beforeTheirPrompts(throughRequest(rows, promptsIn(rows)[1])));
    expect(runs).toEqual([answered, unanswered]);
  });

  test("with no reply, in its own run and not the next", async () => {
    const runs = await runsOf((rows) => {
      const [, second, third] = promptsIn(rows);
      return beforeTheirPrompts([...throughRequest(rows, second), ...rows.slice(third)]);
    });
    expect(runs).toEqual([answered, unanswered, answered]);
  });

  test("with neither", async () => {
    const runs = await runsOf((rows) =>
      throughRequest(rows, promptsIn(rows)[1]).toSpliced(promptsIn(rows)[1], 1),
    );
    expect(runs).toEqual([answered, { calls: ["unknown"] }]);
  });

  test("once, if the clock steps back before its reply", async () => {
    const later = (row) => ({ ...row, timestamp: new Date(Date.parse(row.timestamp) + 60).toISOString() });
    const runs = await runsOf((rows) => rows.map((row) => (isRequest(row) ? later(row) : row)));
    expect(runs).toEqual([answered, answered, answered]);
  });
});
