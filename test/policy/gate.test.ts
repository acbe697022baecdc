import { readFileSync, writeFileSync } from "node:fs";
import { request } from "node:http";
import { join } from "node:path";
import * as fc from "fast-check";
import { describe, expect, it } from "vitest";
import type { GatewayOptions } from "../../src/api/gateway.ts";
import {
  compileRules,
  createPolicy,
  type Guardrail,
  parsePolicyFile,
  type ToolCall,
} from "../../src/api/policy.ts";
import { eventsOf, scratch, turnscope } from "../cli/running.ts";
import { embedded, everythingIn, listening, PATIENCE, served, TOKEN } from "../gateway/support/gateways.ts";
import { hooksIn, type LoggedHook, requestOf } from "../gateway/support/hooks.ts";

const REASON = 'Move it to the "trash" instead.\n→ trash x';
const RULES = JSON.stringify({
  rules: [
    { name: "no-rm", match: { command: "^rm -rf" }, deny: REASON },
    { name: "pnpm", rewrite: { command: { replace: "^npm", with: "pnpm" } } },
  ],
});
const SECRET = ["ghp", "a1B2".repeat(9)].join("_");
const guardedBy = (check: Guardrail["check"]) => createPolicy({ guardrails: [{ name: "own", check }] });

function toolHook(agent: string, id: string, command: string): LoggedHook {
  const payload =
    agent === "pi"
      ? { hook_event_name: "tool_call", tool_name: "bash", tool_call_id: id, input: { command } }
      : { hook_event_name: "PreToolUse", tool_name: "Bash", tool_use_id: id, tool_input: { command } };
  return { agent, payload: { session_id: "s", ...payload } };
}

const userBash = (command: string, fields = {}): LoggedHook => ({
  agent: "pi",
  payload: { type: "user_bash", session_id: "s", command, ...fields },
});

function gated(options: GatewayOptions = {}) {
  const atof = join(scratch(), "trace.jsonl");
  const gateway = embedded({ atof, policy: createPolicy(compileRules(parsePolicyFile(RULES))), ...options });
  return {
    gateway,
    atof,
    async ask(hook: LoggedHook) {
      const response = await gateway.fetch(requestOf("http://localhost", TOKEN, hook));
      const text = await response.text();
      const verdict = response.headers.get("x-turnscope-verdict");
      return { status: response.status, verdict, body: text && JSON.parse(text) };
    },
    /** What is written so far, with no scope closed for the purpose. */
    async trace() {
      await gateway.flush();
      const events = eventsOf(readFileSync(atof, "utf8"));
      const tools = (edge: string) =>
        events.filter((e) => e.category === "tool" && e.scope_category === edge);
      const marks = events.filter(({ name }) => name.startsWith("policy_"));
      return { starts: tools("start"), ends: tools("end"), marks };
    },
  };
}

const decision = (fields: object) => ({ hookSpecificOutput: { hookEventName: "PreToolUse", ...fields } });
const denial = decision({ permissionDecision: "deny", permissionDecisionReason: REASON });
const updatedInput = { command: "pnpm test" };

describe.each([
  {
    agent: "pi",
    neutral: {},
    denied: [403, { error: { message: REASON, type: "nemo_relay_guardrail_rejected", reason: REASON } }],
    rewritten: { tool_call: { tool_call_id: "1", input: updatedInput } },
  },
  {
    agent: "codex",
    neutral: "",
    denied: [200, denial],
    rewritten: decision({ permissionDecision: "allow", updatedInput }),
  },
  { agent: "claude-code", neutral: "", denied: [200, denial], rewritten: decision({ updatedInput }) },
])("the gate for $agent", ({ agent, neutral, denied, rewritten }) => {
  it("says nothing of an allowed call", async () => {
    expect(await gated().ask(toolHook(agent, "1", "ls"))).toEqual({
      status: 200,
      verdict: "allow",
      body: neutral,
    });
  });

  it("refuses word for word, and ends the scope at once, once", async () => {
    const { ask, trace } = gated();
    for (const _ of [1, 2]) {
      const { status, body } = await ask(toolHook(agent, "1", "rm -rf x"));
      expect([status, body]).toEqual(denied);
    }
    expect(await trace()).toMatchObject({
      starts: [{ data: { command: "rm -rf x" } }],
      ends: [{ metadata: { outcome: "blocked", rule: "no-rm", error: REASON } }],
    });
  });

  it("rewrites, and traces both versions, once", async () => {
    const { ask, trace } = gated();
    for (const _ of [1, 2]) expect((await ask(toolHook(agent, "1", "npm test"))).body).toEqual(rewritten);
    const { starts, marks } = await trace();
    expect(starts).toMatchObject([{ data: { command: "npm test" } }]);
    expect(marks).toMatchObject([
      { parent_uuid: starts[0].uuid, metadata: { reason: "pnpm", details: { input: updatedInput } } },
    ]);
  });

  it("refuses a call that it cannot read", async () => {
    const payload = { session_id: "s", hook_event_name: agent === "pi" ? "tool_call" : "PreToolUse" };
    expect(await gated().ask({ agent, payload })).toMatchObject({ verdict: "deny" });
  });
});

it("refuses a rewrite that would round one of Codex's integers", async () => {
  const { ask } = gated();
  const verdicts: unknown[] = [];
  for (const [command, id] of [
    ["npm test", 2 ** 60],
    ["npm test", 2 ** 50],
    ["ls", 2 ** 60],
  ] as const) {
    const { agent, payload } = toolHook("codex", `${verdicts.length}`, command);
    const hook = { agent, payload: { ...(payload as object), tool_input: { command, ids: [id] } } };
    verdicts.push((await ask(hook)).verdict);
  }
  expect(verdicts).toEqual(["deny", "rewrite", "allow"]);
});

it("shows a guardrail the whole call, and stores no secret", async () => {
  const seen: ToolCall[] = [];
  const { gateway, ask, trace } = gated({
    authenticate: () => ({ tenant: "acme" }),
    policy: guardedBy((call) => (seen.push(call) ? `Not with ${SECRET}.` : undefined)),
  });
  const command = `${"x ".repeat(2 ** 19)}${SECRET}`;
  for (const prompt of ["One", "Two"]) {
    await gateway.post({
      agent: "codex",
      payload: { hook_event_name: "UserPromptSubmit", session_id: "s", prompt },
    });
    if (prompt === "One")
      await gateway.post({ agent: "codex", payload: { hook_event_name: "Stop", session_id: "s" } });
  }
  expect(JSON.stringify(await ask(toolHook("codex", "1", command)))).toContain(SECRET);
  const origin = { agent: "codex", sessionId: "s", tenant: "acme", runSeq: 1, attemptIndex: 0, turnSeq: 1 };
  expect(seen).toEqual([{ ...origin, tool: "Bash", id: "1", input: { command } }]);
  expect(JSON.stringify(await trace()) + everythingIn(gateway.state)).not.toContain(SECRET);
});

it("shows a guardrail any arguments exactly as they were sent", async () => {
  const seen: unknown[] = [];
  const { ask } = gated({ policy: guardedBy(({ input }) => void seen.push(input)) });
  const text = fc.oneof(
    fc.string({ unit: "binary" }),
    fc.constantFrom(SECRET, "password", "[masked]", "__proto__", "\ud800"),
  );
  const inputs = fc
    .array(fc.tuple(text, fc.oneof(text, fc.jsonValue())))
    .map((entries) => Object.fromEntries(entries));
  const property = fc.asyncProperty(inputs, async (input) => {
    await ask({
      agent: "pi",
      payload: { type: "tool_call", session_id: "s", toolCallId: "1", toolName: "own", input },
    });
    expect(JSON.stringify(seen.pop())).toBe(JSON.stringify(input));
  });
  await fc.assert(property, { seed: 4, numRuns: 200 });
});

it("blocks and marks a call whose guardrail throws", async () => {
  const { ask, trace } = gated({ policy: guardedBy(() => Promise.reject(new Error("no database"))) });
  expect((await ask(toolHook("pi", "1", "ls"))).body.error.reason).toMatch(/\(handler\).*no database/);
  expect(await trace()).toMatchObject({
    ends: [{ metadata: { outcome: "blocked", rule: "own" } }],
    marks: [{ name: "policy_fault", metadata: { reason: "handler" } }],
  });
});

it("records no verdict that the agent did not wait for", async () => {
  let release = (_reason: string): void => {};
  const { gateway, trace } = gated({
    policy: guardedBy(() => {
      client.destroy();
      return new Promise((resolve) => (release = resolve));
    }),
  });
  const url = await listening({
    ...gateway,
    listener(message, response) {
      message.socket.on("close", () => release("No."));
      gateway.listener(message, response);
    },
  });
  const client = request(`${url}/hooks/codex`, { method: "POST", headers: { "x-turnscope-token": TOKEN } });
  client.on("error", () => {}).end(JSON.stringify(toolHook("codex", "1", "ls").payload));
  await expect
    .poll(trace, PATIENCE)
    .toMatchObject({ ends: [], marks: [{ metadata: { reason: "timeout" } }] });
});

it.each([
  ["allow transport", "transport", []],
  ["allow unasked", "unasked", []],
  ["block timeout", "timeout", [{ metadata: { outcome: "blocked", rule: "on-fault" } }]],
])("marks, and does not judge, a call reported as %s", async (said, reason, ends) => {
  const { ask, trace } = gated();
  const hook = { ...toolHook("pi", "1", "rm -rf x"), headers: { "x-turnscope-unjudged": said } };
  expect(await ask(hook)).toMatchObject({ status: 200, body: {} });
  expect(await trace()).toMatchObject({ ends, marks: [{ name: "policy_fault", metadata: { reason } }] });
});

describe("pi's user_bash", () => {
  it("is refused, and never rewritten, in one scope each", async () => {
    const { ask, trace } = gated();
    const answers = [];
    for (const command of ["rm -rf x", "npm test", "ls"]) answers.push((await ask(userBash(command))).status);
    expect(answers).toEqual([403, 403, 200]);
    expect(await trace()).toMatchObject({
      starts: ["rm -rf x", "npm test", "ls"].map((command) => ({ name: "user_bash", data: { command } })),
      ends: [
        { outcome: "blocked", rule: "no-rm" },
        { outcome: "blocked", rule: "pnpm" },
        { outcome: "unknown" },
      ].map((metadata) => ({ metadata })),
    });
  });

  it("is apart from bash, and gated in Relay's format too", async () => {
    const rules = parsePolicyFile('{"allowedTools": ["bash"]}');
    const { ask, trace } = gated({ policy: createPolicy(compileRules(rules)) });
    const relayed = userBash("", {
      tool_call_id: "user-bash-0",
      tool_name: "user_bash",
      input: { command: "ls" },
    });
    expect(await ask(relayed)).toMatchObject({ status: 403 });
    expect((await trace()).ends).toMatchObject([{ name: "user_bash", metadata: { rule: "allowedTools" } }]);
  });
});

it.each([true, false])("replays its verdicts from the journal, with content %s", async (content) => {
  const { gateway, ask, atof, trace } = gated({ content });
  for (const agent of ["pi", "codex", "claude-code"]) {
    for (const command of ["ls", `rm -rf ${SECRET}`, "npm test"])
      await ask(toolHook(agent, command.slice(0, 2), command));
  }
  await ask(userBash("rm -rf x"));
  await gateway.close();
  const { ends, marks } = await trace();
  expect([ends.filter(({ metadata }) => metadata.rule === "no-rm").length, marks.length]).toEqual([4, 3]);
  const replayed = await turnscope(["replay", join(gateway.state, "journal"), "--atof", "-"]);
  expect(replayed.stdout).toBe(readFileSync(atof, "utf8"));
});

it("judges each of a recording's calls once, and no other hook", async () => {
  const hooks = hooksIn("fixtures/pi/03-retry/hooks.jsonl");
  const asked: unknown[] = [];
  await gated({ policy: guardedBy(({ id }) => void asked.push(id)) }).gateway.post(...hooks);
  const truth = JSON.parse(readFileSync("fixtures/pi/03-retry/truth.json", "utf8"));
  expect(asked).toHaveLength(truth.tools.length);
});

describe("serve --policy", () => {
  function policyFile(text: string): string {
    const path = join(scratch(), "policy.json");
    writeFileSync(path, text);
    return path;
  }

  it("enforces the file, and points out a rule that fits no tool", async () => {
    const path = policyFile(
      '{"rules": [{"tool": "Bahs", "deny": "No."}, {"tool": "bash", "deny": "Never."}]}',
    );
    const gateway = await served(["--state", scratch(), "--policy", path]);
    expect((await fetch(requestOf(gateway.url, TOKEN, toolHook("pi", "1", "ls")))).status).toBe(403);
    expect((await gateway.stop()).stderr).toContain("rules[0] names Bahs, which is no known tool");
  });

  it("does not start with an invalid file", async () => {
    const path = policyFile('{"rules": [{"match": {"command": "("}, "deny": "No."}]}');
    expect(await turnscope(["serve", "--port", "0", "--state", scratch(), "--policy", path])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining(`${path}:1:34: rules[0].match.command`),
    });
  });
});
