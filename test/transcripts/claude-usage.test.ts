import { expect, test } from "vitest";
import {
  answer,
  calling,
  inSubagent,
  MODEL,
  readFiles,
  readRows,
  result,
  row,
  said,
  tokens,
  user,
} from "./claude-rows.ts";

const ask = user(0, "Go");

test("an advisor's and a compaction's iterations are calls of their own, once however many rows repeat them", async () => {
  const iterations = [
    tokens(9000, 900, { type: "compaction" }),
    tokens(5000, 500, { type: "advisor_message", model: "claude-opus-4-7" }),
    tokens(1000, 100, { type: "message" }),
  ];
  const block = answer(2, { usage: tokens(1000, 100, { iterations }) });
  const view = await readRows(ask, block, { ...block, uuid: "second block" });
  expect(view.tokens).toEqual([15000, 1500]);
  expect(
    view
      .scopes("llm")
      .map(({ name, purpose }) => `${name} ${purpose}`)
      .sort(),
  ).toEqual(["claude-opus-4-7 advisor", `${MODEL} compaction`, `${MODEL} undefined`]);
});

test("a call is named after the fallback model that answered it", async () => {
  const iterations = [
    tokens(1000, 0, { type: "message", model: MODEL }),
    tokens(1000, 100, { type: "fallback_message", model: "claude-haiku-4-5" }),
  ];
  const view = await readRows(ask, answer(2, { usage: tokens(1000, 100, { iterations }) }));
  // $1 and $5 a million.
  expect(view.scopes("llm")).toMatchObject([{ name: "claude-haiku-4-5", cost_usd: 0.0015 }]);
});

test("paused responses are billed", async () => {
  const pausedResponses = [{ usage: tokens(500, 50) }, { usage: tokens(700, 70) }];
  expect((await readRows(ask, answer(2, { pausedResponses }))).tokens).toEqual([2200, 220]);
});

test.each([
  ["repeats a cut response", "msg_cut_msg_2", 1],
  ["stands for a cut response that has no row", "msg_cut_msg_9", 2],
  ["was never a call", "msg_4", 1],
])("an unmetered row that %s", async (_, id, calls) => {
  const view = await readRows(ask, answer(2), user(3, "Again"), answer(4, { id }, { isUnmetered: true }));
  expect(view.tokens).toEqual([1000 * calls, 100 * calls]);
  expect(view.each("run", "outcome")).toEqual(["ok", "ok"]);
});

test.each([
  ["request ids", {}],
  ["no request ids", { requestId: undefined }],
])("calls that share a message id each count, with %s", async (_, more) => {
  const id = "chatcmpl-0";
  const view = await readFiles({
    "s.jsonl": [
      ask,
      answer(1, { id, ...calling("t1"), usage: tokens(1000, 100) }, more),
      result(2, "t1"),
      answer(3, { id, ...calling("t2", "Agent"), usage: tokens(2000, 100) }, more),
      result(6, "t2", { status: "completed", agentId: "a1" }),
      answer(7, { id, usage: tokens(3000, 100) }, more),
    ],
    "s/subagents/agent-a1.jsonl": inSubagent("a1", [user(4, "Look"), answer(5, { id }, more)]),
  });
  expect(view.tokens).toEqual([7000, 400]);
});

test("a response whose first tool returns before its last block is one call", async () => {
  const block = (second, tool) => answer(second, { id: "msg_a", ...calling(tool) }, { requestId: undefined });
  const view = await readRows(ask, block(1, "t1"), result(2, "t1"), block(3, "t2"), result(4, "t2"));
  expect(view.tokens).toEqual([1000, 100]);
});

const long = [said("word ".repeat(200))];
test.each([
  ["2 tokens for long text", false, [{ content: long, usage: tokens(9, 2) }]],
  [
    "2 tokens for long thinking",
    false,
    [{ content: [{ type: "thinking", thinking: long[0].text }], usage: tokens(9, 2) }],
  ],
  ["25 tokens for a tool call", false, [{ content: calling("t").content, usage: tokens(9, 25) }]],
  ["a count that fits the text", true, [{ content: long, usage: tokens(9, 210) }]],
  [
    "a count that rose in the last row",
    true,
    [{ content: long, usage: tokens(9, 2) }, { usage: tokens(9, 90) }],
  ],
  ["a stop reason", true, [{ content: long, usage: tokens(9, 2), stop_reason: "end_turn" }]],
])("with %s, the sum is exact: %s", async (_, isExact, messages) => {
  const rows = messages.map((message, index) =>
    answer(1, { stop_reason: null, ...message }, { uuid: `${index}` }),
  );
  expect((await readRows(ask, ...rows)).isExact).toBe(isExact);
});

test("a compaction whose call no file records makes the sum a lower bound", async () => {
  const view = await readRows(ask, answer(1), row(9, "system", { subtype: "compact_boundary" }));
  expect(view.isExact).toBe(false);
});

test.each([
  ["msg_1", {}],
  ["msg_1", { requestId: undefined }],
  ["chatcmpl-00000000000000000000", {}],
])("a subagent's calls count apart from its parent's when all have the id %s", async (id, more) => {
  const reply = (second, message) => answer(second, { ...message, id, usage: tokens(second, 100) }, more);
  const view = await readFiles({
    "s.jsonl": [user(0, "Go"), reply(1, calling("t", "Task")), result(10, "t", { agentId: "a1" }), reply(11)],
    "s/subagents/agent-a1.jsonl": inSubagent("a1", [user(2, "Look"), reply(3)]),
  });
  expect(view.tokens).toEqual([15, 300]);
});
