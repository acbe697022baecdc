import * as fc from "fast-check";
import { describe, expect, it } from "vitest";
import { allowedTools, createPolicy, type Guardrail, type ToolCall } from "../../src/api/policy.ts";

const call: ToolCall = {
  agent: "pi",
  sessionId: "s",
  tool: "bash",
  input: { command: "ls", list: [{ n: 1 }] },
};
const guardedBy = (...checks: unknown[]) =>
  createPolicy({
    guardrails: checks.map((check, index) => ({ name: `g${index}`, check: check as Guardrail["check"] })),
  });
const rewrittenTo = (input: unknown, given = call) =>
  createPolicy({ rewrites: [{ name: "r", rewrite: () => input as never }] }).judge(given);

describe("guardrails", () => {
  it("stop at the first refusal, synchronous or not", async () => {
    const asked: string[] = [];
    const policy = guardedBy(
      () => undefined,
      async () => "No.",
      () => void asked.push("third"),
    );
    expect(await policy.judge(call)).toEqual({ decision: "deny", rule: "g1", reason: "No." });
    expect(asked).toEqual([]);
  });

  it.each([
    ["throws", () => JSON.parse("{")],
    ["rejects", () => Promise.reject(new Error("down"))],
    ["throws what has no text", () => Promise.reject(Object.create(null))],
    ["changes the call", ({ input }: ToolCall) => void Object.assign(input, { command: "rm" })],
    ...[false, true, null, "", " ", {}].map((answer) => [`answers ${JSON.stringify(answer)}`, () => answer]),
  ])("block when one %s", async (_, check) => {
    expect(await guardedBy(check).judge(call)).toMatchObject({
      decision: "deny",
      fault: "handler",
      reason: expect.stringContaining('nothing judged it (handler): "g0" failed'),
    });
  });

  it("block when one hangs, and tell it to stop", async () => {
    let aborted: Promise<undefined> | undefined;
    const check: Guardrail["check"] = (_, { signal }) =>
      (aborted = new Promise((resolve) => signal.addEventListener("abort", () => resolve(undefined))));
    const verdict = await createPolicy({ guardrails: [{ name: "slow", check }], timeoutMs: 5 }).judge(call);
    expect(verdict).toMatchObject({ decision: "deny", rule: "slow", fault: "timeout" });
    await aborted;
  });

  it("disregard a synchronous answer that comes late", async () => {
    const check = () => void Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 10);
    const verdict = await createPolicy({ guardrails: [{ name: "busy", check }], timeoutMs: 1 }).judge(call);
    expect(verdict).toMatchObject({ fault: "timeout" });
  });

  it("block arguments that nest too deeply", async () => {
    const input = JSON.parse(`${'{"a":'.repeat(5000)}1${"}".repeat(5000)}`);
    expect(await createPolicy().judge({ ...call, input })).toMatchObject({
      reason: expect.stringContaining("more than 200 levels"),
    });
  });

  it("can switch a session's allowed tools while it runs", async () => {
    const lists = new Map<string, string[]>();
    const policy = createPolicy({ guardrails: [allowedTools(({ sessionId }) => lists.get(sessionId))] });
    expect(await policy.judge(call)).toEqual({ decision: "allow" });
    lists.set("s", ["read", "Bash"]);
    expect(await policy.judge(call)).toMatchObject({ decision: "deny", rule: "allowedTools" });
    expect(await policy.judge({ ...call, sessionId: "other" })).toEqual({ decision: "allow" });
  });

  it.each([0, -1, 1.5, Number.NaN, 2 ** 31, "5"])("refuse the timeout %s", (timeoutMs) => {
    expect(() => createPolicy({ timeoutMs: timeoutMs as number })).toThrow(/timeoutMs/);
  });
});

describe("rewrites", () => {
  it.each([
    [{ command: "ls" }, "input.list was removed"],
    [{ ...call.input, extra: 1 }, "input.extra was added"],
    [{ command: null, list: [{ n: 1 }] }, "input.command changed from string to null"],
    [{ command: "ls", list: [] }, "input.list changed from 1 to 0 items"],
    [{ command: "ls", list: { 0: { n: 1 } } }, "input.list changed from array to object"],
    [{ command: "ls", list: [{ n: "1" }] }, "input.list[0].n changed from number to string"],
    [{ command: "ls", list: [{ n: Number.NaN }] }, "input.list[0].n changed from number to NaN"],
    [JSON.parse('{"command":"ls","list":[{"n":1,"__proto__":{}}]}'), "input.list[0].__proto__ was added"],
    [null, "input changed from object to null"],
  ])("block a change of shape: %j", async (input, change) => {
    expect(await rewrittenTo(input)).toMatchObject({
      decision: "deny",
      reason: expect.stringContaining(change),
    });
  });

  it("accept any change of values", async () => {
    const flip = (_: string, value: unknown) =>
      typeof value === "string" ? `${value}!` : typeof value === "boolean" ? !value : value;
    await fc.assert(
      fc.asyncProperty(fc.json(), async (json) => {
        const text = `{"flag":true,"value":${json}}`;
        const input = JSON.parse(text, flip);
        const verdict = await rewrittenTo(input, { ...call, input: JSON.parse(text) });
        expect(verdict).toEqual({ decision: "rewrite", input, rules: ["r"] });
      }),
      { seed: 1 },
    );
  });

  it("are no rewrite when they change nothing", async () => {
    expect(await rewrittenTo(structuredClone(call.input))).toEqual({ decision: "allow" });
  });

  it("are chained, and their result goes before the guardrails again", async () => {
    const append = (name: string) => ({
      name,
      rewrite: async ({ input }: ToolCall) => ({ ...input, command: `${input.command} ${name}` }),
    });
    const policy = createPolicy({
      guardrails: [
        { name: "g", check: ({ input }) => (input.command === "ls a b" ? "Not that." : undefined) },
      ],
      rewrites: [append("a"), append("b")],
    });
    expect(await policy.judge(call)).toMatchObject({
      decision: "deny",
      reason: "Not that.",
      rewritten: { input: { command: "ls a b" }, rules: ["a", "b"] },
    });
  });
});
