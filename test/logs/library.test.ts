import { createReadStream, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Readable } from "node:stream";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { createGateway } from "../../src/api/gateway.ts";
import { type Agent, atofExporter, type Diagnostic, memoryExporter, rule } from "../../src/index.ts";
import { listSegments } from "../../src/journal/segments.ts";
import { MAX_HELD_BYTES } from "../../src/logs/printed/held-runs.ts";
import { type ReplayOptions, replay } from "../../src/replay-logs.ts";
import { CODEX, scratch, turnscope } from "../cli/running.ts";
import { jsonl, linesOf } from "./reading.ts";

type Options = Omit<ReplayOptions, "exporters">;

async function atofOf(options: Options) {
  const path = join(scratch(), "trace.atof.jsonl");
  const result = await replay({ ...options, exporters: [atofExporter({ path })] });
  return { ...result, atof: readFileSync(path, "utf8") };
}

async function traceOf(records: Iterable<object>, options: Partial<Options> = {}) {
  const memory = memoryExporter();
  const problems: Diagnostic[] = [];
  async function* lines() {
    for (const record of records) yield jsonl([record]);
  }
  await replay({
    inputs: [lines()],
    exporters: [memory],
    onDiagnostic: (found) => problems.push(found),
    ...options,
  });
  return { ends: memory.ends, problems };
}

test("a file and a stream give the command's bytes", async () => {
  const { stdout } = await turnscope(["replay", CODEX, "--atof", "-"]);
  expect(stdout).toContain('"scope_role":"tool"');
  expect((await atofOf({ inputs: [CODEX] })).atof).toBe(stdout);
  expect((await atofOf({ inputs: [createReadStream(CODEX)] })).atof).toBe(stdout);
});

test("a resumed replay of a log that has grown sends only what is new", async () => {
  const head = Readable.from(jsonl(linesOf(CODEX).slice(0, 4)));
  const first = await atofOf({ inputs: [head], resumable: true });
  const second = await atofOf({ inputs: [CODEX], restore: JSON.parse(JSON.stringify(first.snapshot)) });
  expect(second.readBefore).toBe(4);
  expect(first.atof + second.atof).toBe((await atofOf({ inputs: [CODEX] })).atof);
});

test("a bad record is reported with its place", async () => {
  const { problems } = await traceOf([...linesOf(CODEX).slice(0, 2), { stray: true }]);
  expect(problems).toMatchObject([{ code: "not_a_hook", input: "stream 1", line: 3, skipped: true }]);
});

test.each<[object, RegExp]>([
  [{ inputs: [] }, /inputs/],
  [{ inputs: [7] }, /a path or a stream/],
  [{ utcOffset: "1" }, /\+01:00/],
  [{ agent: "robot" }, /no rules for the agent "robot"/],
  [{ shiftToNow: true, resumable: true }, /shiftToNow/],
  [{ timers: true }, /timers/],
  [{ inputs: ["absent.jsonl"] }, /cannot read absent.jsonl/],
  [{ inputs: ["fixtures"] }, /a folder with no journal/],
  [{ inputs: ["LICENSE"] }, /plain text/],
])("%j is refused", async (options, reason) => {
  await expect(replay({ inputs: [CODEX], exporters: [], ...options })).rejects.toThrow(reason);
});

describe("a user's own agent", () => {
  const call = z.object({ id: z.string() });
  const robot: Agent = {
    name: "robot",
    envelope: z
      .object({ step: z.string(), chat: z.string() })
      .transform(({ step, chat }) => ({ hook: step, sessionId: chat })),
    recognises: (payload) => "robot_version" in payload,
    hooks: {
      asked: () => ({ type: "run.start", prompt: "Tidy up", withTurn: true }),
      calling: rule(call, ({ id }) => ({ type: "tool.start", id, name: "sweep" })),
      called: rule(call, ({ id }) => ({ type: "tool.end", id, outcome: "error" })),
      answered: () => [{ type: "turn.end", outcome: "ok" }, { type: "run.end" }],
    },
  };
  const hooks = ["asked", "calling", "called", "answered"].map((step) => ({ chat: "c1", step, id: "1" }));

  test.each<[string, object[], string?]>([
    ["named by an envelope", hooks.map((payload) => ({ agent: "Robot", payload }))],
    ["named by the caller", hooks, "robot"],
    [
      "shown by one payload",
      hooks.map((payload, index) => ({ payload: index ? payload : { ...payload, robot_version: 1 } })),
    ],
  ])("has its hook log read, when it is %s", async (_, records, agent) => {
    const { ends, problems } = await traceOf(records, { agents: [robot], agent });
    expect(problems).toEqual([]);
    expect(ends("tool").map(({ metadata }) => metadata.outcome)).toEqual(["error"]);
    expect(ends("run").map(({ metadata }) => metadata.outcome)).toEqual(["ok"]);
  });

  async function recorded(agent: Agent) {
    const [state, atof] = [scratch(), join(scratch(), "live.atof.jsonl")];
    const gateway = createGateway({ state, atof, agents: [agent], transcripts: false });
    const headers = { "x-turnscope-token": gateway.token, "content-type": "application/json" };
    for (const hook of hooks) {
      const post = { method: "POST", headers, body: JSON.stringify(hook) };
      expect((await gateway.fetch(new Request(`http://localhost/hooks/${agent.name}`, post))).ok).toBe(true);
    }
    await gateway.close();
    const exported = readFileSync(atof, "utf8");
    expect(exported).toContain("sweep");
    return { state, exported };
  }

  test.each(["robot", "codex"])(
    "called %s has a journal that replays with or without its rules",
    async (name) => {
      const agent = { ...robot, name };
      const { state, exported } = await recorded(agent);
      expect((await atofOf({ inputs: [state], agents: [agent] })).atof).toBe(exported);
      expect(await turnscope(["replay", state, "--atof", "-"])).toMatchObject({ code: 0, stdout: exported });
    },
  );

  test("has a journal of 0.1.0, which holds payloads alone, that only the library replays", async () => {
    const { state, exported } = await recorded(robot);
    for (const { path } of listSegments(join(state, "journal"))) {
      writeFileSync(path, jsonl(linesOf(path).map((record) => ({ ...record, entry: undefined }))));
    }
    expect((await atofOf({ inputs: [state], agents: [robot] })).atof).toBe(exported);
    const { code, stderr } = await turnscope(["replay", state]);
    expect(code).toBe(2);
    expect(stderr).toMatch(/cannot replay .*the agent "robot".*replay\(\{ agents \}\)/);
  });
});

describe("a printed run past the limit is traced in pieces, and loses nothing", () => {
  const TOOLS = 20;
  const padding = "x".repeat(MAX_HELD_BYTES / 16);

  function* claude() {
    const [session_id, model] = ["s", "claude-sonnet-4-6"];
    const usage = { input_tokens: 100, output_tokens: 1 };
    yield { session_id, type: "system", subtype: "init", model };
    for (let n = 0; n < TOOLS; n++) {
      const use = { type: "tool_use", id: `t${n}`, name: "Bash", input: {} };
      yield {
        session_id,
        type: "assistant",
        padding,
        message: { id: `m${n}`, model, usage, content: [use] },
      };
      yield {
        session_id,
        type: "user",
        message: { content: [{ type: "tool_result", tool_use_id: use.id }] },
      };
    }
    const modelUsage = { [model]: { inputTokens: 2000, outputTokens: 500 } };
    yield {
      session_id,
      type: "result",
      subtype: "success",
      modelUsage,
      usage: { input_tokens: 2000, output_tokens: 500 },
    };
  }

  function* codex() {
    yield* [{ type: "thread.started", thread_id: "s" }, { type: "turn.started" }];
    for (let id = 0; id < TOOLS; id++) {
      yield { type: "item.started", padding, item: { id, type: "command_execution" } };
      yield { type: "item.completed", item: { id, type: "command_execution", exit_code: 0 } };
    }
    yield { type: "turn.completed", usage: { input_tokens: 2000, output_tokens: 500 } };
  }

  test.each([
    { events: claude, calls: TOOLS + 1 },
    { events: codex, calls: 1 },
  ])("$calls calls", async ({ events, calls }) => {
    const { ends, problems } = await traceOf(events());
    expect(problems).toMatchObject([{ code: "run_too_large", skipped: false }]);
    const [run, ...others] = ends("run").map(({ metadata }) => metadata);
    expect(others).toEqual([]);
    expect(run).toMatchObject({ outcome: "ok", total_usage: { input_tokens: 2000, output_tokens: 500 } });
    expect(ends("tool").map(({ metadata }) => metadata.outcome)).toEqual(Array(TOOLS).fill("ok"));
    const purposes = ends("llm").map(({ metadata }) => metadata.purpose);
    expect(purposes).toHaveLength(calls);
    expect(purposes.filter((purpose) => purpose === "total")).toHaveLength(1);
  });
});
