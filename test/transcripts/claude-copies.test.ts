import { expect, test } from "vitest";
import {
  answer,
  calling,
  inSubagent,
  readFiles,
  readRows,
  result,
  resultOf,
  row,
  said,
  tokens,
  user,
} from "./claude-rows.ts";

const history = [user(0, "One"), answer(1)];

test.each([
  ["no mark", {}],
  ["requestSessionId", { requestSessionId: "s" }],
  ["forkedFrom", { forkedFrom: { sessionId: "s" } }],
])("history that forks copy with %s counts once, with or without its source", async (_, mark) => {
  const fork = (sessionId, second) =>
    [...history.map((one) => ({ ...one, ...mark })), user(second, "More"), answer(second + 1)].map((one) => ({
      ...one,
      sessionId,
    }));
  const forks = { "f.jsonl": fork("f", 10), "g.jsonl": fork("g", 20) };
  for (const files of [{ "s.jsonl": history, ...forks }, forks]) {
    const view = await readFiles(files);
    expect(view.tokens).toEqual([3000, 300]);
    expect(view.each("run", "prompt")).toEqual(["One", "More", "More"]);
  }
});

test("history that is written into its own file again counts once", async () => {
  const twoRuns = [...history, user(2, "Two"), answer(3)];
  const view = await readRows(...twoRuns, ...twoRuns, user(4, "Three"), answer(5));
  expect(view.each("run", "prompt")).toEqual(["One", "Two", "Three"]);
  expect(view.tokens).toEqual([3000, 300]);
});

const launch = answer(3, calling("t", "Agent"));
const parent = [
  ...history,
  user(2, "Fork"),
  launch,
  result(4, "t", { status: "async_launched", agentId: "a1" }),
  answer(5),
];
const launchCopy = { ...launch, message: { ...launch.message, stop_reason: null, usage: tokens(1000, 3) } };
const directive = user(3.5, [resultOf("t"), said("<fork-boilerplate>Rules</fork-boilerplate>\nLook")]);

test.each([
  ["a reference and the launching message", [{ type: "fork-context-ref" }, launchCopy, directive]],
  ["the launching message", [launchCopy, user(3.5, [resultOf("t"), said("Look")])]],
  ["the whole conversation", [...parent.slice(0, 3), launchCopy, directive]],
  ["only its task", [user(3.5, "Look")]],
])("a forked subagent whose file begins with %s has only its own calls", async (_, start) => {
  const view = await readFiles({
    "s.jsonl": parent,
    "s/subagents/agent-a1.jsonl": inSubagent("a1", [...start, answer(8)]),
    "s/subagents/agent-a1.meta.json": { agentType: "fork", toolUseId: "t" },
  });
  expect(view.tokens).toEqual([4000, 400]);
  expect(view.scopes("subagent")).toMatchObject([{ prompt: "Look", outcome: "ok", seconds: 4.5 }]);
});

test.each([
  ["acompact-1", "Your task is to create a detailed summary", "compaction"],
  ["aside_question-1", "Words that we do not know", "side_question"],
])("the errand %s is one call, and no subagent", async (id, task, purpose) => {
  const view = await readFiles({
    "s.jsonl": history,
    [`s/subagents/agent-${id}.jsonl`]: inSubagent(id, [...history, user(5, task), answer(7)]),
  });
  expect(view.each("llm", "purpose")).toEqual([undefined, purpose]);
  expect([view.scopes("run").length, view.scopes("subagent").length]).toEqual([1, 0]);
});

test.each(["s.superseded-1.jsonl", "s.filling.jsonl", "s/subagents/agent-aside_chat-1-history.jsonl"])(
  "%s is a copy",
  async (name) => {
    const view = await readFiles({ "s.jsonl": history, [name]: history });
    expect([view.scopes("session").length, view.scopes("subagent").length]).toEqual([1, 0]);
    expect(view.tokens).toEqual([1000, 100]);
  },
);

test("a workflow's file from a session over SSH is a subagent's", async () => {
  const view = await readFiles({
    "s.jsonl": [user(0, "Go"), answer(9)],
    "workflow-agent-a1.jsonl": inSubagent("a1", [user(1, "Step"), answer(2)]),
  });
  expect([view.scopes("session").length, view.scopes("subagent").length]).toEqual([1, 1]);
});

const work = [answer(3, calling("inner")), result(4, "inner")];
const progress = work.map((message, index) =>
  row(3 + index, "progress", {
    parentToolUseID: "t",
    data: { type: "agent_progress", agentId: "a1", prompt: "Look", message },
  }),
);
const delegating = (rows) => [
  user(0, "Go"),
  answer(1, calling("t", "Task")),
  ...rows,
  result(6, "t", { status: "completed", agentId: "a1" }),
  answer(7),
];
const ownRows = inSubagent("a1", [user(2, "Look"), ...work, answer(5, { stop_reason: null })]);

test.each([
  ["only in progress rows", { "s.jsonl": delegating(progress) }, 3, false],
  [
    "in progress rows and its file",
    { "s.jsonl": delegating(progress), "s/subagents/agent-a1.jsonl": ownRows },
    4,
    true,
  ],
  ["in a file beside its session's", { "s.jsonl": delegating(progress), "agent-a1.jsonl": ownRows }, 4, true],
  ["in the main file", { "s.jsonl": delegating(ownRows) }, 4, true],
])("a subagent that is %s counts once", async (_, files, calls, isExact) => {
  const view = await readFiles(files);
  expect(view).toMatchObject({ tokens: [1000 * calls, 100 * calls], isExact });
  expect(view.scopes("subagent")).toMatchObject([{ prompt: "Look", outcome: "ok" }]);
  expect(view.each("tool", "outcome")).toEqual(["ok", "ok"]);
});

test("a subagent that left no rows makes the sum a lower bound", async () => {
  expect(await readRows(...delegating([]))).toMatchObject({ tokens: [2000, 200], isExact: false });
});
