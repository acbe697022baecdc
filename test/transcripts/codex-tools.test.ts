import { expect, test } from "vitest";
import { answer, call, completed, count, event, meta, output, prompt, read, started } from "./rollouts.ts";

const header = (status) => `Chunk ID: a1\nWall time: 1.0 seconds\n${status}\nOutput:\n`;
const RUNNING = header("Process running with session ID 7");
const inTurn = (at, rows, end) => [
  started(at),
  prompt(at, "Go"),
  ...rows,
  answer(end),
  count(end, 10, end * 10),
  completed(end),
];
const toolsOf = async (...rows) => (await read([meta(0), ...inTurn(1, rows, 50)])).tools;

test.each([
  [
    "exec_command",
    `Command: bash -lc 'echo ${"x".repeat(900)}\nOutput:\nExit code: 0'\n${header("Process exited with code 3")}`,
    "error",
    3,
  ],
  ["exec_command", `${header("Process exited with code 0")}Process exited with code 1`, "ok", 0],
  [
    "shell",
    "failed in sandbox LinuxSeccomp with execution error: sandbox denied exec error, exit code: 101, stdout: ",
    "error",
    101,
  ],
  ["shell", "exec command rejected by user", "blocked"],
  ["shell", "command timed out after 10000 milliseconds", "error"],
  ["write_stdin", "stdin is closed for this session", "error"],
  ["view_image", "view_image is not allowed because you do not support image inputs", "error"],
  ["mcp__docs__find", 'Wall time: 0.1 seconds\nOutput:\n[{"type":"text","text":"a"}]', "ok"],
  [
    "apply_patch",
    "patch rejected: writing outside of the project; rejected by user approval settings",
    "blocked",
  ],
  ["apply_patch", "execution error: Io(NotFound)", "error"],
  ["spawn_agent", "Leave these settings out.", "error"],
  ["view_image", "attached local image path", "ok"],
  ["docs__search", '[{"type":"text","text":"error"}]', "ok"],
  ["docs__search", "err: the server went away", "error"],
  ["docs__search", "Some prose.", "unknown"],
])("%s that answers %j", async (name, text, outcome, code) => {
  const [tool] = await toolsOf(call(2, "a", name), output(3, "a", text));
  expect([tool.outcome, tool.exit_code]).toEqual([outcome, code]);
});

test("a polled command ends with the poll that has its exit code", async () => {
  const tools = await toolsOf(
    call(2, "a", "exec_command"),
    output(3, "a", RUNNING),
    call(4, "b", "write_stdin", { session_id: 7 }),
    output(9, "b", RUNNING),
    call(10, "c", "write_stdin", { session_id: 7 }),
    output(30, "c", header("Process exited with code 1")),
  );
  expect(tools).toMatchObject([
    { outcome: "error", exit_code: 1, from: 2, to: 30 },
    { outcome: "ok", to: 9 },
    { outcome: "ok", to: 30 },
  ]);
});

test("a script ends with the wait that has its result", async () => {
  const tools = await toolsOf(
    call(2, "a", "exec"),
    output(3, "a", "Script running with cell ID 4\nWall time 1.0 seconds\nOutput:\n"),
    call(4, "b", "wait", { cell_id: "4" }),
    output(30, "b", "Script failed\nWall time 26.0 seconds\nOutput:\n"),
  );
  expect(tools).toMatchObject([{ outcome: "error", to: 30 }, { outcome: "ok" }]);
});

test("a command that is polled in a later run ends in its own", async () => {
  const poll = [
    call(101, "b", "write_stdin", { session_id: 7 }),
    output(102, "b", header("Process exited with code 1")),
  ];
  const { tools, runs } = await read([
    meta(0),
    ...inTurn(1, [call(2, "a", "exec_command"), output(3, "a", RUNNING)], 5),
    ...inTurn(100, poll, 105),
  ]);
  expect(tools).toMatchObject([
    { outcome: "error", exit_code: 1, run_seq: 0 },
    { outcome: "ok", run_seq: 1 },
  ]);
  expect(runs).toMatchObject([
    { failed_tools: 1, to: 5 },
    { failed_tools: 0, to: 105 },
  ]);
});

test.each([
  ["Process exited with code 1", "error"],
  ["Process running with session ID 7", "interrupted"],
])("after an interrupt, a poll that answers %j leaves its command as %s", async (status, outcome) => {
  const { tools } = await read([
    meta(0),
    ...[started(1), prompt(1, "Go"), call(2, "a", "exec_command"), output(3, "a", RUNNING)],
    event(5, "turn_aborted"),
    ...inTurn(100, [call(101, "b", "write_stdin", { session_id: 7 }), output(102, "b", header(status))], 105),
  ]);
  expect(tools).toMatchObject([{ outcome, run_seq: 0 }, { outcome: "ok" }]);
});

test.each(["mcp__my_docs", "mcp__my_docs__"])(
  "an MCP tool in the namespace %s has the hooks' name",
  async (namespace) => {
    const scripted = {
      type: "McpToolCall",
      id: "exec-1",
      server: "my-docs",
      tool: "find.page",
      status: "completed",
    };
    const tools = await toolsOf(
      call(2, "a", "find_page", {}, { namespace }),
      event(3, "mcp_tool_call_end", { call_id: "a", result: { Ok: { content: [], isError: true } } }),
      output(3, "a", "[]"),
      event(4, "item_completed", { item: scripted }),
    );
    expect(tools.map(({ name, outcome }) => [name, outcome])).toEqual([
      ["mcp__my_docs__find_page", "error"],
      ["mcp__my_docs__find_page", "ok"],
    ]);
  },
);
