import { describe, expect, test } from "vitest";
import { findingsOf } from "../../src/reports/findings/findings.ts";
import { findingParagraphs } from "../../src/reports/sessions/findings-text.ts";

const SECOND = 1e6;

/** Each scope is `[role, from, to, columns]` in seconds. Its id is its place in the script. */
function findings(...script) {
  const rows = script.map(([role, from, to, columns], index) => ({
    role,
    id: String(index),
    source: "both",
    name: role,
    start_at: from * SECOND,
    end_at: to === undefined ? undefined : to * SECOND,
    outcome: to === undefined ? undefined : "ok",
    run_seq: role === "session" ? undefined : 0,
    ...columns,
  }));
  return findingsOf(rows.sort((a, b) => a.start_at - b.start_at));
}

const call = (at, input_tokens, cache_read_tokens, cache_write_tokens, columns) => [
  "llm",
  at,
  at + 1,
  { input_tokens, cache_read_tokens, cache_write_tokens, ...columns },
];

describe("time", () => {
  test("counts a question as waiting for the user, and not as a slow tool", () => {
    const { time, slowest_tools } = findings(
      ["run", 0, 60],
      ["tool", 10, 50, { name: "AskUserQuestion" }],
      ["tool", 5, 15],
    );
    expect(time).toMatchObject({ tools_ms: 10_000, user_ms: 35_000, other_ms: 15_000 });
    expect(slowest_tools.map(({ scope }) => scope.name)).toEqual(["tool"]);
  });

  test("counts overlaps once, and gives a subagent's calls to the model", () => {
    const { time } = findings(
      ["session", 0, 100],
      ["run", 5, 60],
      ["llm", 6, 10],
      ["tool", 10, 30, { approval_wait_ms: 8000 }],
      ["tool", 12, 25],
      ["tool", 30, 55],
      ["subagent", 31, 54],
      ["llm", 32, 40],
      ["llm", 35, 45],
      ["run", 80, 90],
      ["llm", 80, 90],
    );
    expect(time).toEqual({
      total_ms: 100_000,
      approval_ms: 8000,
      model_ms: 4000 + 13_000 + 10_000,
      tools_ms: 12_000 + 12_000,
      other_ms: 1000 + 5000,
      user_ms: 5000 + 20_000 + 10_000,
    });
  });

  test("says what hooks alone cannot show, and gives no zero for it", () => {
    const found = findings(["run", 0, 10], ["tool", 2, 5, { summary: "ls" }]);
    expect(JSON.parse(JSON.stringify(found.time))).toEqual({
      total_ms: 10_000,
      tools_ms: 3000,
      other_ms: 7000,
      user_ms: 0,
    });
    expect(found.not_recorded).toEqual(["model_calls", "approval_waits"]);
    const headings = findingParagraphs(found).map(([heading]) => heading?.split(":")[0]);
    expect(headings).toEqual(["Time", "Slowest tools", "Not recorded"]);
  });

  test("is absent if no time was recorded", () => {
    const untimed = { start_inferred: "time_not_recorded" };
    const found = findings(["run", 0, 3, untimed], ["tool", 1, 2, untimed]);
    expect([found.time, found.slowest_tools]).toEqual([undefined, []]);
    expect(found.not_recorded).toContain("times");
  });
});

test("a tool's wait for approval does not make it slow", () => {
  const { slowest_tools } = findings(
    ["tool", 0, 60, { approval_wait_ms: 59_000 }],
    ["tool", 60, 65],
    ["tool", 65, 99, { outcome: "blocked" }],
  );
  expect(slowest_tools.map(({ scope, ran_ms }) => [scope.id, ran_ms])).toEqual([
    ["1", 5000],
    ["0", 1000],
  ]);
});

test("failures repeat only with the same command", () => {
  const failed = (at, summary, error) => ["tool", at, at + 1, { summary, error, outcome: "error" }];
  const found = findings(
    failed(0, "npm test", "1 failed"),
    failed(1, "ls x", "No such file"),
    failed(2, "npm test", "2 failed"),
    failed(3, "npm test", "2 failed"),
    ["tool", 4, 5, { summary: "npm test" }],
    failed(5, undefined, undefined),
    failed(6, undefined, undefined),
  );
  expect(found.repeated_failures).toMatchObject([
    {
      scope: { id: "0", summary: "npm test" },
      failures: 3,
      calls: 4,
      last_outcome: "ok",
      errors: [
        { error: "2 failed", scopes: [{ id: "2" }, { id: "3" }] },
        { error: "1 failed", scopes: [{ id: "0" }] },
      ],
    },
  ]);
});

test("retries cost their pauses and the failed calls' tokens", () => {
  const { retries } = findings(
    ["llm", 0, 1, { outcome: "error", http_status: 529 }],
    ["llm", 3, 5, { outcome: "error", cost_usd: 0.25 }],
    ["llm", 9, 10, { outcome: "error" }],
    ["llm", 12, 13, { cost_usd: 1 }],
    ["llm", 14, 15, { outcome: "error", subagent_id: "a" }],
    ["llm", 16, 17, { outcome: "error" }],
    ["llm", 20, 21, { run_seq: 1 }],
  );
  expect(retries).toMatchObject({ retries: 3, lost_ms: 12_000, cost_usd: 0.25, calls_without_cost: 1 });
});

test("the cache is lost by a pause or another model, and not by a compaction or a subagent", () => {
  const found = findings(
    call(0, 50_000, 0, 50_000),
    call(2, 52_000, 50_000, 2000),
    call(4, 9000, 0, 9000, { subagent_id: "a" }),
    call(403, 53_000, 10_000, 43_000),
    call(405, 54_000, 0, 54_000, { name: "other" }),
    call(407, 54_000, 54_000, 0, { purpose: "compaction", cost_usd: 0.5 }),
    call(409, 30_000, 10_000, 20_000, { name: "other" }),
  );
  expect(found.cache_losses).toMatchObject([
    { scope: { id: "4" }, lost_tokens: 53_000, previous_model: "llm" },
    { scope: { id: "3" }, lost_tokens: 42_000, idle_ms: 400_000 },
  ]);
  expect(found.compactions).toMatchObject([
    { scope: { id: "5" }, tokens_before: 54_000, tokens_after: 30_000, cost_usd: 0.5 },
  ]);
  expect(found.context.map(({ tokens }) => tokens)).toEqual([50_000, 52_000, 53_000, 54_000, 30_000]);
});

test("a compaction whose call was not recorded is the steepest fall in its scope", () => {
  const { compactions } = findings(
    ["turn", 0, 10, { history_missing: "compaction_not_recorded" }],
    ...[90_000, 89_000, 160_000, 20_000].map((tokens, at) => call(at * 2, tokens)),
  );
  expect(compactions).toMatchObject([{ scope: { id: "0" }, tokens_before: 160_000, tokens_after: 20_000 }]);
});
