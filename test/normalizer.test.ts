import { afterEach, describe, expect, test, vi } from "vitest";
import { z } from "zod";
import { createNormalizer, memoryExporter, rule } from "../src/index.ts";
import { expectInvariants } from "./support/invariants.ts";
import { hooksOf, ingestAll, trace } from "./support/recordings.ts";

afterEach(() => vi.useRealTimers());

const SIMPLE = hooksOf("claude-code/01");
const withContext = (hooks, context) => hooks.map((hook) => ({ ...hook, ...context }));

test.each([
  [undefined, "expected object"],
  [{}, "exporters"],
  [{ exporters: [{}] }, "Expected an exporter"],
  [{ exporters: [], exporter: [] }, "exporter"],
  [{ exporters: [], content: "no" }, "content"],
  [{ exporters: [], attributes: { a: {} } }, "attributes"],
  [{ exporters: [], mask: { patterns: ["x"] } }, "regular expressions"],
  [{ exporters: [], agents: [{ name: "x" }] }, "envelope"],
  [{ exporters: [], prices: { m: { input: -1, output: 1 } } }, "prices"],
  [{ exporters: [], transcripts: { gemini: "x" } }, "transcripts"],
  [{ exporters: [], restore: { format: 99 } }, "snapshot"],
])("bad options throw: %j", (options, message) => {
  expect(() => createNormalizer(options)).toThrow(message);
});

test("no exporter is needed, and scopes are still counted", async () => {
  const { stats } = await trace(SIMPLE, { exporters: [] });
  expect(stats.scopes).toEqual({ session: 1, run: 1, turn: 1, tool: 1, llm: 0, subagent: 0 });
});

describe("a bad payload is a counted diagnostic", () => {
  const hostile = new Proxy(
    {},
    {
      get: () => {
        throw new Error("no");
      },
    },
  );
  test.each([
    ["codex", null, "bad_payload"],
    ["codex", "text", "bad_payload"],
    ["codex", [], "bad_payload"],
    ["codex", { session_id: "s" }, "bad_payload"],
    ["codex", { hook_event_name: "Stop" }, "no_session_id"],
    ["codex", { hook_event_name: "PreToolUse", session_id: "s", tool_use_id: {} }, "bad_fields"],
    ["gemini", {}, "unknown_agent"],
  ])("%s %j", async (agent, payload, code) => {
    expect((await trace([{ agent, payload }])).stats).toMatchObject({ hooks: 1, diagnostics: { [code]: 1 } });
  });

  test("even one that throws when it is read", async () => {
    expect((await trace([{ agent: "pi", payload: hostile }])).stats.diagnostics).toEqual({ bad_payload: 1 });
  });

  test("and a bad context costs only itself", async () => {
    const traced = await trace(withContext(SIMPLE, { attributes: { a: [] }, parent: "nonsense" }));
    expect(traced.stats).toMatchObject({
      scopes: { tool: 1 },
      diagnostics: { bad_context: 2 * SIMPLE.length },
    });
  });
});

test("equal session ids of two tenants, or two agents, never meet", async () => {
  const copies = [{ tenant: "a" }, { tenant: "b" }, { tenant: "a", agent: "codex" }, {}];
  const traced = await trace(SIMPLE.flatMap((hook) => copies.map((copy) => ({ ...hook, ...copy }))));
  expect(traced.ends("tool").map(({ metadata }) => metadata.tenant)).toEqual(["a", "b", "a", undefined]);
  expect(new Set(traced.ends().map(({ start }) => start.uuid)).size).toBe(16);
});

test("tenants stay apart even when their names are secrets", async () => {
  const tenants = ["A", "B"].map((letter) => `sk-ant-api03-${letter}${"x7Qp".repeat(20)}`);
  const traced = await trace(SIMPLE.flatMap((hook) => tenants.map((tenant) => ({ ...hook, tenant }))));
  expect(traced.ends("session")).toHaveLength(2);
  expect(JSON.stringify(traced.events)).not.toContain("x7Qp");
});

test("attributes and the parent given with the first hook reach every scope", async () => {
  const parent = `00-${"a".repeat(32)}-${"b".repeat(16)}-01`;
  const [first, ...rest] = SIMPLE;
  const hooks = [{ ...first, attributes: { "user.id": "u" }, parent }, ...rest];
  for (const end of (await trace(hooks, { attributes: { team: "t", "user.id": "default" } })).ends()) {
    expect(end.attributes).toEqual({ team: "t", "user.id": "u" });
    expect(end.sessionTraceParent).toMatchObject({ traceId: "a".repeat(32), spanId: "b".repeat(16) });
  }
});

test.each([
  ["pi", { "X-Nemo-Relay-Session-Id": "header" }, "header"],
  ["claude-code", new Headers({ "x-claude-code-session-id": "header" }), "header"],
  ["pi", { "x-claude-code-session-id": "header" }, "payload"],
])("%s takes its session from the right place (%#)", async (agent, headers, expected) => {
  const traced = await trace([{ agent, headers, payload: { hook_event_name: "x", session_id: "payload" } }]);
  expect(traced.ends("session")[0].metadata.session_id).toBe(expected);
});

test("a failing exporter or listener affects nobody else", async () => {
  const fail = () => {
    throw new Error("broken");
  };
  const memory = memoryExporter();
  const exporters = [
    { name: "a", export: fail, flush: fail },
    { name: "b", export: async () => fail() },
    memory,
  ];
  const { stats } = await trace(SIMPLE, { exporters, onDiagnostic: fail });
  expect(memory.events).toEqual((await trace(SIMPLE)).events);
  expect(stats.diagnostics.export_failed).toBeGreaterThan(memory.events.length);
});

test("flush closes nothing, a payload changed later changes nothing, and a hook after shutdown is counted", async () => {
  const memory = memoryExporter();
  const normalizer = createNormalizer({ exporters: [memory] });
  const hooks = structuredClone(SIMPLE.slice(0, 4));
  ingestAll(normalizer, hooks);
  hooks[3].payload.tool_input.command = "changed";
  await normalizer.flush();
  expect(memory.ends()).toEqual([]);
  expect(memory.events.at(-1)).toMatchObject({ role: "tool", data: { command: "echo hello" } });
  await normalizer.shutdown();
  ingestAll(normalizer, hooks.slice(0, 1));
  expect(normalizer.stats()).toMatchObject({ openScopes: 0, diagnostics: { after_shutdown: 1 } });
});

test("without content the tree is the same, and holds none", async () => {
  const hooks = hooksOf("pi/06-inline-shell/native");
  const [full, bare] = [await trace(hooks), await trace(hooks, { content: false })];
  expect(bare.events.map(({ metadata }) => metadata)).toEqual(full.events.map(({ metadata }) => metadata));
  expect(bare.events.filter(({ data, error }) => data || error)).toEqual([]);
});

test("live hooks are timed by the clock, which also settles a stopped run", () => {
  vi.useFakeTimers();
  const memory = memoryExporter();
  const normalizer = createNormalizer({ exporters: [memory] });
  ingestAll(normalizer, withContext(SIMPLE.slice(0, -1), { ts: undefined }));
  const stoppedAt = Date.now() * 1000;
  vi.advanceTimersByTime(9 * 60_000);
  expect(memory.ends("run")).toEqual([]);
  vi.advanceTimersByTime(2 * 60_000);
  expect(memory.ends("run")).toMatchObject([
    { at: expect.closeTo(stoppedAt, -2), metadata: { outcome: "ok" } },
  ]);
});

test("a fourth agent is one table", async () => {
  const robot = {
    name: "robot",
    envelope: z
      .object({ kind: z.string(), chat: z.string() })
      .transform(({ kind, chat }) => ({ hook: kind, sessionId: chat })),
    hooks: {
      asked: () => ({ type: "run.start", withTurn: true }),
      did: rule(z.object({ tool: z.string() }), ({ tool }) => ({
        type: "tool.end",
        name: tool,
        outcome: "ok",
      })),
    },
  };
  const payloads = [{ kind: "asked" }, { kind: "did", tool: "sweep" }, { kind: "did" }, { kind: "beeped" }];
  const traced = await trace(
    payloads.map((payload) => ({ agent: "robot", payload: { chat: "c", ...payload } })),
    { agents: [robot] },
  );
  expectInvariants(traced.events);
  expect(traced.ends("tool")).toMatchObject([
    { start: { name: "sweep" }, metadata: { agent_kind: "robot", turn_seq: 0 } },
  ]);
  expect(traced.ends("turn")[0].marks.map(({ name }) => name)).toEqual(["did", "beeped"]);
  expect(traced.stats.diagnostics).toEqual({ bad_fields: 1 });
});
