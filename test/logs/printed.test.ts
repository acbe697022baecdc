import { describe, expect, test } from "vitest";
import { scratch } from "../cli/running.ts";
import { replayed, saved, traced } from "./replaying.ts";

describe("claude -p", () => {
  const model = "claude-sonnet-4-6";
  const of = (event: object) => ({ session_id: "s", ...event });
  const init = of({ type: "system", subtype: "init", cwd: "/demo", model });
  const counts = (input_tokens: number, output_tokens: number) => ({ input_tokens, output_tokens });
  const reply = (id: string, input: number, block: object, more = {}) =>
    of({ type: "assistant", message: { id, model, content: [block], usage: counts(input, 1) }, ...more });
  const said = { type: "text", text: "Done." };
  const use = (id: string, name = "Bash") => ({ type: "tool_use", id, name, input: {} });
  const answer = (tool_use_id: string, block = {}, more = {}) =>
    of({
      type: "user",
      message: { content: [{ type: "tool_result", tool_use_id, content: "", ...block }] },
      ...more,
    });
  const spent = (inputTokens: number, outputTokens: number) => ({
    inputTokens,
    outputTokens,
    costUSD: inputTokens / 1e4,
  });
  const result = (input: number, output: number, more = {}) =>
    of({ type: "result", subtype: "success", result: "Done.", usage: counts(input, output), ...more });

  test("placeholders add up to the result's output, and say that they are shared", async () => {
    const { all, code } = await replayed([
      init,
      reply("a", 100, said),
      reply("a", 100, use("t1")),
      reply("a", 100, use("t2")),
      answer("t1", { is_error: true, content: "Exit code 3" }),
      answer("t2", { is_error: true, content: "Claude requested permissions to use Bash" }),
      reply("b", 200, said),
      result(300, 77),
    ]);
    expect(code).toBe(0);
    expect(all("run")).toMatchObject([
      { outcome: "ok", total_usage: counts(300, 77), inferred: "time_not_recorded" },
    ]);
    expect(all("run")[0].calls_without_usage).toBeUndefined();
    expect(all("llm").map(({ inferred }) => inferred.includes("usage_apportioned"))).toEqual([true, true]);
    expect(all("tool").map(({ outcome }) => outcome)).toEqual(["error", "blocked"]);
  });

  test("partial messages give each call its own count", async () => {
    const call = (id: string, input: number, output_tokens: number) => [
      of({
        type: "stream_event",
        event: { type: "message_start", message: { id, model, usage: counts(input, 1) } },
      }),
      reply(id, input, said),
      of({
        type: "stream_event",
        event: { type: "message_delta", delta: { stop_reason: "end_turn" }, usage: { output_tokens } },
      }),
    ];
    const { tokens } = await replayed([init, ...call("a", 100, 5), ...call("b", 200, 60), result(300, 65)]);
    expect(tokens()).toEqual([
      [100, 5],
      [200, 60],
    ]);
  });

  test("a stream that is cut off gives lower bounds and no outcome", async () => {
    const { all } = await replayed([init, reply("a", 100, use("t"))]);
    expect(all("run")).toMatchObject([{ outcome: "unknown", calls_without_usage: 1 }]);
  });

  test("a subagent hangs from its call, with the last reply that only its result shows", async () => {
    const within = { parent_tool_use_id: "t" };
    const { all, tokens } = await replayed([
      init,
      reply("a", 100, use("t", "Task")),
      reply("b", 10, use("inner"), within),
      answer("inner", {}, within),
      answer("t", {}, { tool_use_result: { status: "completed", agentId: "x", usage: counts(20, 7) } }),
      result(100, 9, { modelUsage: { [`${model}[1m]`]: spent(130, 20), haiku: spent(5, 2) } }),
    ]);
    expect(all("subagent")).toMatchObject([{ parent_uuid: all("tool")[0].uuid, outcome: "ok" }]);
    expect(tokens()).toEqual([
      [100, 9],
      [10, 4],
      [20, 7],
      [5, 2],
    ]);
    expect(all("session")).toMatchObject([{ total_cost_usd: 0.0135 }]);
  });

  test("the notice of a background subagent's end opens no run", async () => {
    const task = { type: "system", tool_use_id: "t", task_id: "x" };
    const { all } = await replayed([
      init,
      reply("a", 100, use("t", "Agent")),
      of({ ...task, subtype: "task_started", task_type: "local_agent", is_backgrounded: true }),
      answer("t", {}, { tool_use_result: { status: "async_launched", agentId: "x" } }),
      of({ ...task, subtype: "task_notification", status: "completed" }),
      init,
      reply("b", 200, said),
      result(100, 9),
      result(200, 8),
    ]);
    expect(all("run")).toMatchObject([{ outcome: "ok", total_usage: counts(300, 17) }]);
    expect(all("subagent")).toMatchObject([{ outcome: "ok", spawned_by: "t" }]);
  });

  test("a task that ends while the agent works does not join the next prompt to its run", async () => {
    const notice = of({
      type: "system",
      subtype: "task_notification",
      tool_use_id: "earlier",
      status: "completed",
    });
    const { all } = await replayed([
      ...[init, reply("a", 100, use("t")), notice, answer("t"), result(100, 5)],
      ...[init, reply("b", 200, said), result(200, 6)],
    ]);
    expect(all("run")).toHaveLength(2);
  });

  test("each prompt is a run with its own outcome, and a local command is none", async () => {
    const { all } = await replayed([
      ...[init, of({ type: "user", message: { content: "One" } }), reply("a", 100, said), result(100, 5)],
      ...[init, result(0, 0, { num_turns: 0 })],
      ...[init, result(0, 0, { is_error: true, result: "API Error: 400" })],
      ...[
        init,
        reply("b", 200, use("t")),
        result(200, 6, { subtype: "error_during_execution", terminal_reason: "aborted_tools" }),
      ],
    ]);
    expect(all("run")).toMatchObject([
      { data: { prompt: "One" }, outcome: "ok" },
      { outcome: "error" },
      { outcome: "interrupted" },
    ]);
  });

  test("--output-format json of a resumed session does not count the first prompt again", async () => {
    const logs = saved({
      first: [result(100, 5, { modelUsage: { [model]: spent(100, 5) } })],
      second: [result(200, 6, { modelUsage: { [model]: spent(300, 11) } })],
    });
    const { all, tokens } = await traced(["replay", ...logs]);
    expect(tokens()).toEqual([
      [100, 5],
      [200, 6],
    ]);
    expect(all("llm")).toMatchObject([{ name: model, cost_usd: 0.01 }, { cost_usd: 0.02 }]);
  });
});

describe("codex exec --json", () => {
  const command = { id: "item_0", type: "command_execution", command: "ls" };
  const process = (exit_code: number, input_tokens: number, output_tokens: number) => [
    { type: "thread.started", thread_id: "t" },
    { type: "turn.started" },
    { type: "item.started", item: { ...command, status: "in_progress" } },
    { type: "item.completed", item: { ...command, exit_code, status: exit_code ? "failed" : "completed" } },
    { type: "turn.completed", usage: { input_tokens, output_tokens } },
  ];
  const [first, resumed] = [process(2, 1000, 10), process(0, 2500, 30)];
  const both = [
    [1000, 10],
    [1500, 20],
  ];

  test("a resumed thread's totals count once, from one log or several", async () => {
    const joined = await replayed([...first, ...resumed]);
    expect(joined.tokens()).toEqual(both);
    expect(joined.all("tool")).toMatchObject([{ outcome: "error", exit_code: 2 }, { outcome: "ok" }]);
    expect((await traced(["replay", ...saved({ first, copy: first, resumed })])).tokens()).toEqual(both);
  });

  test("with --state, a turn is sent once, when it has ended", async () => {
    const state = ["--state", scratch()];
    const early = await replayed([...first, ...resumed.slice(0, 3)], ...state);
    const late = await replayed([...first, ...resumed], ...state);
    expect([...early.tokens(), ...late.tokens()]).toEqual(both);
    expect(late.all("run")).toMatchObject([{ run_seq: 1, outcome: "ok" }]);
  });

  test("a failed turn is an error, and its work has no usage", async () => {
    const failed = [...first.slice(0, -1), { type: "turn.failed", error: { message: "No." } }];
    const run = { outcome: "error", calls_without_usage: 1 };
    expect((await replayed([...failed, ...failed])).all("run")).toMatchObject([run, run]);
  });

  test("arguments that are nested very deep are cut, and cost no run", async () => {
    const call = `{"id":"i","type":"mcp_tool_call","arguments":${"[".repeat(20_000)}${"]".repeat(20_000)}}`;
    const { all } = await replayed(
      `{"type":"thread.started","thread_id":"t"}\n{"type":"item.started","item":${call}}`,
    );
    expect(all("tool")).toHaveLength(1);
  });

  test("the shape of 0.42 is read", async () => {
    const item = { id: "item_0", item_type: "command_execution", exit_code: 0, status: "completed" };
    const { all } = await replayed([
      { type: "session.created", session_id: "t" },
      { type: "item.completed", item },
    ]);
    expect(all("tool")).toMatchObject([{ session_id: "t", agent_kind: "codex", outcome: "ok" }]);
  });

  test("the first shape has a prompt, a model and each call's usage", async () => {
    const usage = { input_tokens: 50, output_tokens: 5 };
    const count = { type: "token_count", info: { last_token_usage: usage, total_token_usage: usage } };
    const events = [
      { type: "exec_command_begin", call_id: "c", command: ["ls"] },
      { type: "exec_command_end", call_id: "c", exit_code: 1 },
      { type: "agent_message", message: "Done." },
      ...[count, count],
    ];
    const { all } = await replayed([
      { model: "gpt-5", workdir: "/demo", sandbox: "read-only" },
      { prompt: "List" },
      ...events.map((msg) => ({ id: "0", msg })),
    ]);
    expect(all("run")).toMatchObject([{ data: { prompt: "List" }, outcome: "ok", failed_tools: 1 }]);
    expect(all("llm")).toMatchObject([{ name: "gpt-5", usage }]);
  });
});

test("pi's printed events are read without their header", async () => {
  const reply = { role: "assistant", stopReason: "stop", usage: { input: 10, output: 4 } };
  const run = (content: string) => [
    { type: "agent_start" },
    { type: "message_end", message: { role: "user", content } },
    { type: "message_end", message: reply },
    { type: "agent_end" },
  ];
  const { all } = await replayed([...run("One"), ...run("Two")]);
  const rest = { agent_kind: "pi", total_usage: { input_tokens: 10 } };
  expect(all("run")).toMatchObject([
    { data: { prompt: "One" }, ...rest },
    { data: { prompt: "Two" }, ...rest },
  ]);
});
