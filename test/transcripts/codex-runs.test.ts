import { expect, test } from "vitest";
import { play } from "../support/scripts.ts";
import {
  answer,
  call,
  completed,
  context,
  count,
  event,
  exchange,
  idAt,
  item,
  meta,
  output,
  prompt,
  read,
  row,
  says,
  started,
  timeAt,
  turn,
} from "./rollouts.ts";

const exited = (exit_code, duration_seconds) =>
  JSON.stringify({ output: "", metadata: { exit_code, duration_seconds } });

test("with no turn marks, a run is ok if it ends in an answer", async () => {
  const { runs } = await read([
    meta(0),
    ...exchange(1, "Again", 100),
    prompt(10, "Again"),
    prompt(20, "Again"),
    says(22, "assistant", "Looking.", { phase: "commentary" }),
    ...exchange(30, "Again", 100, 200),
  ]);
  expect(runs.map(({ outcome }) => outcome)).toEqual(["ok", "unknown", "unknown", "ok"]);
});

test("a message that comes with a tool's result steers the run", async () => {
  const work = [prompt(1, "Build"), call(2, "a", "shell"), count(2, 100), output(9, "a", exited(0, 7))];
  const { prompts, runs } = await read([meta(0), ...work, ...exchange(9, "Quietly", 100, 200)]);
  expect(prompts).toEqual(["Build"]);
  expect(runs[0].outcome).toBe("ok");
});

test("a run with no prompt's row is named by the user's message to the model", async () => {
  const items = [says(1, "user", "Fix it"), says(1, "user", "<new_kind_of_context></new_kind_of_context>")];
  const { prompts } = await read([meta(0), started(1), ...items, answer(3), count(3, 100), completed(3)]);
  expect(prompts).toEqual(["Fix it"]);
});

test("context, notices and the user's own commands open no run", async () => {
  const { prompts } = await read([
    meta(0),
    prompt(0, "<environment_context>\n</environment_context>"),
    ...turn(1, "<b> is not bold", 100),
    started(10),
    says(11, "user", "<user_shell_command>\nls\n</user_shell_command>"),
    event(11, "task_complete"),
    prompt(20, "<subagent_notification>{}</subagent_notification>"),
  ]);
  expect(prompts).toEqual(["<b> is not bold"]);
});

test.each([
  ["# Context from my IDE setup:\n\n## Open tabs:\n- a.ts\n\n## My request for Codex:\nFix it\n", "Fix it"],
  [
    "\n# Files mentioned by the user:\n\n## a.png: /a.png\n\n## My request:\nFix it\n<image name=[Image #1]>\n</image>",
    "Fix it",
  ],
  ["# Plan\nFix it", "# Plan\nFix it"],
  ["Explain this:\n## My request for Codex:\nFix it", "Explain this:\n## My request for Codex:\nFix it"],
])("a run's prompt is what was typed, and the model's input all that was sent: %j", async (sent, typed) => {
  const { prompts, calls } = await read([meta(0), ...turn(1, sent, 100)]);
  expect(prompts).toEqual([typed]);
  expect(calls[0].data.messages[0].content).toBe(sent);
  const hooked = await play("codex", ["UserPromptSubmit", { prompt: sent, turn_id: "t" }]);
  expect(hooked.ends("run")[0].start.data.prompt).toBe(typed);
});

test.each([
  ["as its request ends", 3, 40, [1, 3], [3, 43]],
  ["after a wait for approval", 3, 10, [1, 3], [33, 43]],
  ["before the count is written", 43, 40, [1, 3], [3, 43]],
])(
  "a count goes with the items after it, and a command that began %s has its duration",
  async (_, at, seconds, first, ran) => {
    const { calls, tools } = await read([
      meta(0),
      prompt(1, "Build"),
      count(at, 100),
      call(43, "a", "shell"),
      output(43, "a", exited(0, seconds)),
      count(44, 100),
      count(45, 200, 300),
      answer(45),
    ]);
    expect(calls.map(({ finish_reason, from, to }) => [finish_reason, from, to])).toEqual([
      ["tool_calls", ...first],
      ["stop", 43, 45],
    ]);
    expect(tools.map(({ from, to }) => [from, to])).toEqual([ran]);
  },
);

test("a count that waits for the tools does not move its call", async () => {
  const rows = [started(1), prompt(1, "Build"), call(3, "a", "shell"), output(9, "a", ""), count(9, 100)];
  const { calls } = await read([meta(0), ...rows, answer(11), count(11, 100, 200), completed(11)]);
  expect(calls.flatMap(({ from, to }) => [from, to])).toEqual([1, 3, 9, 11]);
});

test("a compaction after the answer is no part of the run", async () => {
  const compaction = [context(60), count(70, 200, 300), row(70, "compacted", {})];
  const { runs, calls, gaps } = await read([meta(0), ...exchange(1, "First", 100), ...compaction]);
  expect(runs).toMatchObject([{ outcome: "ok", to: 4 }]);
  expect(calls[1]).toMatchObject({ purpose: "compaction", from: 60, to: 70 });
  expect(gaps).toEqual([]);
});

test.each([
  [
    "a compaction",
    [...turn(1, "First", 100), started(9), count(20, 0, 100), row(20, "compacted", {}), completed(20)],
  ],
  [
    "a provider",
    [started(1), prompt(1, "First"), event(2, "token_count", { info: null }), answer(3), completed(3)],
  ],
])("%s that gives no count makes the sums lower bounds", async (_, rows) => {
  const { runs, gaps } = await read([meta(0), ...rows]);
  expect([runs.length, gaps.length]).toEqual([1, 1]);
});

test("each call has the tier, provider and searches that applied to it", async () => {
  const settings = (at, thread_settings) => event(at, "thread_settings_applied", { thread_settings });
  const search = item(12, "web_search_call", { status: "completed", action: { type: "search", query: "q" } });
  const { calls } = await read([
    meta(0),
    settings(1, { service_tier: "priority" }),
    ...turn(1, "Fast", 100),
    settings(9, { model_provider_id: "ollama" }),
    ...turn(10, "Local", 100, 200).toSpliced(3, 0, search),
  ]);
  expect(
    calls.map(({ provider, service_tier, web_searches }) => [provider, service_tier, web_searches]),
  ).toEqual([
    ["openai", "priority", undefined],
    ["ollama", undefined, 1],
  ]);
});

test("a rollout of 2025 has its runs, tools and directory, and calls without usage", async () => {
  const items = [
    says(0, "user", "<environment_context>\n<cwd>/demo</cwd>\n</environment_context>"),
    says(0, "user", "List"),
    call(0, "a", "shell"),
    output(0, "a", exited(2, 5)),
    answer(0),
    says(0, "user", "List"),
    answer(0),
  ];
  const header = { id: idAt(0), timestamp: timeAt(0), instructions: null };
  const { sessions, runs, tools } = await read([
    header,
    { record_type: "state" },
    ...items.map(({ payload }) => payload),
  ]);
  expect(sessions).toMatchObject([{ data: { cwd: "/demo" }, calls_without_usage: 3 }]);
  expect(runs).toMatchObject([{ outcome: "ok" }, { outcome: "ok" }]);
  expect(tools).toMatchObject([{ outcome: "error", exit_code: 2, to: 5, inferred: "time_not_recorded" }]);
});

test("an app's instructions are no part of the prompt", async () => {
  const sent = "<system_instruction>\nWork here.\n</system_instruction>\n\nFix it";
  expect((await read([meta(0), ...exchange(1, sent, 1000)])).prompts).toEqual(["Fix it"]);
});

test.each([
  ["a count", (payload) => payload],
  ["a count's info", (payload) => payload.info],
])("the service tier on %s sets the call's price", async (_, holderIn) => {
  const rows = exchange(1, "Go", 1000);
  holderIn(rows.at(-1).payload).service_tier = "priority";
  // Twice gpt-5.4's $2.50 and $15 a million.
  expect((await read([meta(0), ...rows])).calls[0].cost_usd).toBeCloseTo(0.008, 6);
});

test("prompts that were written only as items begin a run each", async () => {
  const asked = (at, text, total) => [says(at, "user", text), answer(at + 3), count(at + 3, 1000, total)];
  const { prompts, runs } = await read([meta(0), ...asked(1, "One", 1000), ...asked(60, "Two", 2000)]);
  expect(prompts).toEqual(["One", "Two"]);
  expect(runs[1]).toMatchObject({ outcome: "ok", from: 60, to: 63 });
});
