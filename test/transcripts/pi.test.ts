import { describe, expect, test } from "vitest";
import { typedPrompt } from "../../src/classification/pi/prompts.ts";
import { scratch } from "../cli/running.ts";
import { replayed, saved, traced } from "../logs/replaying.ts";

const time = (second: number) => new Date(Date.UTC(2026, 7, 10, 9, 0, second)).toISOString();
const nameOf = (id: string, second: number) => `sessions/p/${time(second).replace(/[:.]/g, "-")}_${id}.jsonl`;
const header = (id: string, second: number, parentSession?: string) => ({
  type: "session",
  id,
  timestamp: time(second),
  cwd: "/demo",
  parentSession,
});
const entry = (second: number, message: object) => ({
  type: "message",
  id: `e${second}`,
  timestamp: time(second),
  message,
});
const usage = (input: number) => ({ input, output: input / 10, cost: { total: input / 1e4 } });
const asks = (second: number) => entry(second, { role: "user", content: "Hi" });
const reply = (input: number, more = {}) => ({
  role: "assistant",
  model: "m",
  stopReason: "stop",
  usage: usage(input),
  ...more,
});
const answers = (second: number, input: number, more = {}) => entry(second, reply(input, more));
const toolResult = (input: number) => ({
  role: "toolResult",
  toolCallId: "t",
  toolName: "subagent",
  usage: usage(input),
});

async function imported(files: Record<string, unknown[]>) {
  const home = scratch();
  saved(files, home);
  return traced(["import", "--agent-home", home]);
}
const inputs = ({ tokens }: Awaited<ReturnType<typeof traced>>) =>
  tokens()
    .map(([input]) => input)
    .sort((a, b) => a - b);

describe("usage on a tool's result", () => {
  const call = { stopReason: "toolUse", content: [{ type: "toolCall", id: "t", name: "subagent" }] };
  const parent = {
    [nameOf("a", 0)]: [
      header("a", 0),
      asks(1),
      answers(2, 100, call),
      entry(30, toolResult(5000)),
      answers(31, 200),
    ],
  };
  const child = (source?: string, last = 3000) => [
    header("b", 3, source),
    asks(4),
    answers(5, 2000),
    answers(6, last),
  ];

  test("counts, with pi's cost", async () => {
    expect((await imported(parent)).all("run")).toMatchObject([
      { total_usage: { input_tokens: 5300 }, total_cost_usd: 0.53 },
    ]);
  });

  test.each([
    ["names its parent", nameOf("b", 3), child(nameOf("a", 0))],
    ["lies in its parent's folder", nameOf("a", 0).replace(".jsonl", "/run-0/session.jsonl"), child()],
    ["has the same sum", nameOf("b", 3), child()],
  ])("counts once when the child's file %s", async (_, name, rows) => {
    expect(inputs(await imported({ ...parent, [name]: rows }))).toEqual([100, 200, 2000, 3000]);
  });

  test("keeps what the child's file lacks", async () => {
    const files = { ...parent, [nameOf("b", 3)]: child(nameOf("a", 0), 2500) };
    expect(inputs(await imported(files))).toEqual([100, 200, 500, 2000, 2500]);
  });

  test("is not lessened by another session that ran meanwhile", async () => {
    const files = { ...parent, [nameOf("b", 3)]: child(undefined, 2500) };
    expect(inputs(await imported(files))).toEqual([100, 200, 2000, 2500, 5000]);
  });

  const start = [
    { type: "agent_start" },
    { type: "turn_start" },
    { type: "tool_execution_start", toolCallId: "t" },
  ];
  const end = (own: number, withNested = own) => [
    { type: "tool_execution_end", toolCallId: "t", toolName: "subagent", result: { usage: usage(own) } },
    { type: "message_end", message: toolResult(withNested) },
  ];
  const subagent = (spawnedBy: string, input: number) =>
    [
      { type: "subagent_start", spawnedBy },
      { type: "message_end", message: reply(input) },
      { type: "subagent_end" },
    ].map((event) => ({ ...event, subagent_id: "b" }));
  const logOf = (events: object[]) =>
    events.map((event, at) => ({ ts: time(at + 1), session_id: "a", event }));

  test.each([
    ["once from the two events that carry it", end(5000), [5000]],
    ["with that of its nested calls", end(5000, 6000), [6000]],
    ["in the subagent whose hooks told it", [...subagent("t", 5000), ...end(5000)], [5000]],
    ["beside a subagent that made only a part of it", [...subagent("t", 2000), ...end(5000)], [2000, 3000]],
    ["in a subagent that the tool waited for", [...subagent("earlier", 5000), ...end(5000)], [5000]],
    ["beside an unrelated subagent", [...subagent("earlier", 2000), ...end(5000)], [2000, 5000]],
  ])("from hooks, counts %s", async (_, events, expected) => {
    expect(inputs(await replayed(logOf([...start, ...events])))).toEqual(expected);
  });

  test.each([
    [parent, [100, 200, 5000]],
    [{ ...parent, [nameOf("b", 3)]: child(nameOf("a", 0)) }, [100, 200]],
  ])("from hooks and files together, counts as from files (%#)", async (files, expected) => {
    const home = scratch();
    saved(files, home);
    const late = logOf(end(5000)).map((hook) => ({ ...hook, ts: time(29) }));
    expect(inputs(await replayed([...logOf(start), ...late], "--agent-home", home))).toEqual(expected);
  });
});

describe("a fork", () => {
  const history = [asks(1), answers(2, 100)];
  const fork = (id: string, second: number) => ({
    [nameOf(id, second)]: [
      header(id, second, nameOf("a", 0)),
      ...history,
      asks(second + 1),
      answers(second + 2, second * 100),
    ],
  });

  test("leaves its copied calls to its source", async () => {
    const source = { [nameOf("a", 0)]: [header("a", 0), ...history] };
    expect(inputs(await imported({ ...source, ...fork("b", 10) }))).toEqual([100, 1000]);
  });

  test("keeps them if the source is gone, once among all its forks", async () => {
    expect(inputs(await imported({ ...fork("b", 10), ...fork("c", 20) }))).toEqual([100, 1000, 2000]);
  });
});

test("a compaction whose usage was not kept makes the session's sum a lower bound", async () => {
  const rows = [
    header("a", 0),
    asks(1),
    answers(2, 100),
    { type: "compaction", timestamp: time(9), summary: "So far." },
  ];
  expect((await imported({ [nameOf("a", 0)]: rows })).all("session")).toMatchObject([
    { calls_without_usage: 1 },
  ]);
});

test("a call is named for the model that answered", async () => {
  const rows = [header("a", 0), asks(1), answers(2, 100, { model: "auto", responseModel: "chosen" })];
  expect((await imported({ [nameOf("a", 0)]: rows })).all("llm")).toMatchObject([{ name: "chosen" }]);
});

test.each([
  [
    '<skill name="review" location="/s/SKILL.md">\nBe strict.\n</skill>\n\nthe parser',
    "/skill:review the parser",
  ],
  ['<skill name="review" location="/s/SKILL.md">\nBe strict.\n</skill>', "/skill:review"],
  ['<file name="/a.md">\ntext\n</file>\n<file name="/b.png"></file>\nCompare', "Compare @/a.md @/b.png"],
  ["<div> is not closed", "<div> is not closed"],
])("the prompt in %j is %j", (message, typed) => {
  expect(typedPrompt(message)).toBe(typed);
});
