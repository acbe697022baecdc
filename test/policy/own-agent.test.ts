/** A user's own agent gets a dialect, tool names and its traffic through the library. */
import { once } from "node:events";
import { createServer } from "node:http";
import { expect, onTestFinished, test } from "vitest";
import { z } from "zod";
import { createTap } from "../../src/api/models.ts";
import { compileRules, createPolicy, parsePolicyFile, unmatchedNames } from "../../src/api/policy.ts";
import { type Agent, createNormalizer, memoryExporter, rule } from "../../src/index.ts";
import { embedded, listening, TOKEN } from "../gateway/support/gateways.ts";
import { requestOf } from "../gateway/support/hooks.ts";

const startsTool = rule(z.object({ tool: z.string(), input: z.object({ room: z.string() }) }), (call) => ({
  type: "tool.start",
  id: call.input.room,
  name: call.tool,
  input: call.input,
}));

const robot: Agent = {
  name: "robot",
  envelope: z.object({ hook: z.string(), sessionId: z.string() }),
  hooks: { asks: startsTool, began: startsTool },
  policy: {
    holdingHooks: /^asks$/,
    neutral: { go: true },
    deny: (why) => ({ go: false, why }),
    rewrite: (input) => ({ go: true, input }),
    tools: ["sweep"],
    toolArguments: { sweep: ["room"] },
  },
  traffic: {
    callerOf: ({ header }) => (header("x-robot") ? { sessionId: header("x-robot") } : undefined),
    servicePaths: { openai: ["/robot/maps"] },
    warmUpPath: "/robot/hello",
  },
};

const fileOf = (...rules: object[]) => parsePolicyFile(JSON.stringify({ rules }));

test.each([
  ["asks", "hall", { go: true }],
  ["asks", "vault", { go: false, why: "Keep out." }],
  ["asks", "attic", { go: true, input: { room: "loft" } }],
  ["began", "vault", { go: true }],
])("its hook %s about the %s is answered in its dialect", async (hook, room, answer) => {
  const file = fileOf(
    { match: { room: "vault" }, deny: "Keep out." },
    { rewrite: { room: { replace: "attic", with: "loft" } } },
  );
  const gateway = embedded({ agents: [robot], policy: createPolicy(compileRules(file)) });
  const payload = { hook, sessionId: "s", tool: "sweep", input: { room } };
  const response = await gateway.fetch(requestOf("http://localhost", TOKEN, { agent: "robot", payload }));
  expect([response.status, await response.json()]).toEqual([200, answer]);
});

test("a policy's names are checked against its tools", () => {
  const file = fileOf(
    { tool: "Sweep", agent: "robot", deny: "No." },
    { tool: "mop", deny: "No." },
    { tool: "sweep", match: { path: "x" }, deny: "No." },
  );
  expect(unmatchedNames(file, [robot])).toEqual([
    "rules[0] names Sweep, which is no known tool of robot.",
    "rules[1] names mop, which is no known tool of robot.",
    "rules[2] names the argument path, but sweep takes room.",
  ]);
});

async function tapped(agent: Agent, headers: Record<string, string>) {
  const memory = memoryExporter();
  const normalizer = createNormalizer({ agents: [agent], exporters: [memory], onDiagnostic() {} });
  createTap(normalizer).start({ url: "/v1/messages", headers, body: {} })?.cancel();
  await normalizer.shutdown();
  return { metadata: memory.ends("llm")[0]?.metadata, diagnostics: normalizer.stats().diagnostics };
}

test("its model calls are its own, though it keeps the headers of an agent that it is built on", async () => {
  const { metadata } = await tapped(robot, { "x-robot": "s", "x-claude-code-session-id": "inner" });
  expect(metadata).toMatchObject({ agent_kind: "robot", session_id: "s" });
});

test("a fault in its code loses no call", async () => {
  const faulty = { ...robot, traffic: { callerOf: () => JSON.parse("") } };
  const { metadata, diagnostics } = await tapped(faulty, { "x-claude-code-session-id": "s" });
  expect(metadata).toMatchObject({ agent_kind: "claude-code" });
  expect(diagnostics).toEqual({ request_unread: 1 });
});

test("the proxy serves its paths, and only with the agent", async () => {
  const upstream = createServer((request, response) => response.end(request.url));
  await once(upstream.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void upstream.close().closeAllConnections());
  const proxy = { openai: `http://127.0.0.1:${upstream.address().port}/v1` };
  const post = { method: "POST", headers: { "x-turnscope-token": TOKEN } };

  const url = await listening(embedded({ agents: [robot], proxy }));
  expect(await (await fetch(`${url}/robot/maps`, post)).text()).toBe("/v1/robot/maps");
  expect((await fetch(`${url}/robot/hello`, { method: "HEAD" })).status).toBe(200);
  const without = await listening(embedded({ proxy }));
  expect((await fetch(`${without}/robot/maps`, post)).status).toBe(404);
});
