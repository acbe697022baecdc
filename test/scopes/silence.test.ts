import { expect, test } from "vitest";
import { trace } from "../support/recordings.ts";
import { countersOf, HOUR, MINUTE, play, script, seconds } from "../support/scripts.ts";

const p = { prompt_id: "p" };
const PROMPT = ["UserPromptSubmit", p];
const STOP = ["Stop", p];
const STOP_AGAIN = ["Stop", { ...p, stop_hook_active: true }];
const tool = (hook, tool_use_id) => [hook, { ...p, tool_use_id, tool_name: "Bash" }];

test("a stop that is blocked after nine minutes of tests stays in its run", async () => {
  const traced = await play("claude-code", PROMPT, STOP, 9 * MINUTE, tool("PreToolUse", "a"), STOP_AGAIN);
  expect(traced.ends("run")).toMatchObject([{ metadata: { attempts: 2 } }]);
});

test.each([[[tool("PreToolUse", "a"), STOP_AGAIN]], [[STOP_AGAIN]]])(
  "after eleven, it goes on in a continuation (%#)",
  async (rest) => {
    const traced = await play("claude-code", PROMPT, STOP, 11 * MINUTE, ...rest);
    const [first, second] = traced.ends("run");
    expect(seconds(first)).toBe(0.01);
    expect(second.start).toMatchObject({ metadata: { run_seq: 0, inferred: "continuation" } });
    expect(traced.ends("turn").map(countersOf)).toEqual([
      [0, 0, 0],
      [0, 1, 1],
    ]);
  },
);

test("a notice to an idle user does not stretch the run", async () => {
  const traced = await play("claude-code", PROMPT, STOP, MINUTE, ["Notification", p], "SessionEnd");
  expect(seconds(traced.ends("run")[0])).toBe(0.01);
  expect(traced.ends("session")[0].marks).toMatchObject([
    { name: "Notification", metadata: { run_seq: undefined } },
  ]);
});

test("a tool that runs for eight hours is not cut, while other sessions go on", async () => {
  const slow = script(
    "claude-code",
    PROMPT,
    tool("PreToolUse", "a"),
    8 * HOUR,
    tool("PostToolUse", "a"),
    STOP,
  );
  const others = script(
    "codex",
    ...Array(16)
      .fill([HOUR / 2, "Tick"])
      .flat(),
  );
  const traced = await trace([...slow, ...others].sort((a, b) => a.ts - b.ts));
  expect(traced.ends("tool").map((end) => [Math.floor(seconds(end)), end.metadata.outcome])).toEqual([
    [8 * 3600, "ok"],
  ]);
  expect(traced.ends("run")).toHaveLength(1);
});

test("a killed agent's scopes end at their last activity, and its session keeps its counters", async () => {
  const traced = await play(
    "claude-code",
    PROMPT,
    tool("PreToolUse", "a"),
    25 * HOUR,
    tool("PostToolUse", "a"),
    ["UserPromptSubmit", { prompt_id: "q" }],
  );
  const [first, second] = traced.ends("session");
  expect(first.metadata).toMatchObject({ outcome: "unknown", inferred: "silence" });
  expect(seconds(first)).toBeLessThan(0.02);
  expect(second.marks).toMatchObject([{ name: "PostToolUse" }]);
  expect(traced.ends("turn").map(countersOf)).toEqual([
    [0, 0, 0],
    [1, 0, 1],
  ]);
});

test("equal hooks are a repeat only when one follows the other at once", async () => {
  const ls = ["user_bash", { command: "ls" }];
  expect((await play("pi", ls, ls)).ends("tool")).toHaveLength(1);
  expect((await play("pi", ls, 5000, ls)).ends("tool")).toHaveLength(2);
  expect((await play("pi", ls, "input", ls)).ends("tool")).toHaveLength(2);
});

test("pi's command ids and turn numbers may start again after a reload", async () => {
  const call = { tool_call_id: "user-bash-0", tool_name: "user_bash" };
  const at = { attempt_index: 0, turn_seq: 0 };
  const life = [
    ["user_bash", call],
    ["user_bash_end", call],
    ["agent_start", at],
    ["turn_start", at],
    ["turn_end", at],
    ["agent_settled", at],
  ];
  const traced = await play("pi", "session_start", ...life, ["session_start", { reason: "reload" }], ...life);
  expect(traced.stats.scopes).toMatchObject({ session: 1, tool: 2 });
  expect(traced.ends("turn").map(countersOf)).toEqual([
    [0, 0, 0],
    [1, 0, 1],
  ]);
});

test.each([
  ["claude-code", ["UserPromptSubmit"], ["Stop"]],
  [
    "pi",
    ["agent_start", ["turn_start", { turnIndex: 0 }]],
    [["turn_start", { turnIndex: 1 }], "agent_settled"],
  ],
])("%s: a run with no id goes on after we have closed it", async (agent, before, after) => {
  const traced = await play(agent, ...before, 2 * HOUR, ...after);
  expect(traced.ends("turn").map(countersOf)).toEqual([
    [0, 0, 0],
    [0, 0, 1],
  ]);
});
