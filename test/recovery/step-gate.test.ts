import { expect, test } from "vitest";
import { createPolicy } from "../../src/api/policy.ts";
import { stepGate } from "../../src/api/recovery.ts";
import { ABORTED, CHAT, stage, stopped } from "./scripted-agent.ts";

function gatedChat() {
  const gate = stepGate();
  const s = stage({ policy: createPolicy({ guardrails: [gate] }) });
  let serial = 0;
  async function mayUse(toolName: string, session_id = CHAT.sessionId): Promise<boolean> {
    const call = { session_id, toolName, toolCallId: `call-${serial++}`, input: {} };
    const { ok } = await s.agent.hook("tool_call", call);
    await s.agent.hook("tool_execution_end", { ...call, isError: !ok });
    return ok;
  }
  return { s, gate, mayUse };
}

test("in a chat, only the reconciliation is held to reading, and the user's later run is untouched", async () => {
  const { s, gate, mayUse } = gatedChat();
  const allowed = {};
  const reconciling = async (step) => {
    const release = gate.hold(step.claim(CHAT), step.allowedTools);
    await s.agent.begin();
    for (const tool of ["read", "Read", "bash", "write", step.tool.name]) allowed[tool] = await mayUse(tool);
    allowed["bash elsewhere"] = await mayUse("bash", "another session");
    step.tool.submit({ editsFinished: false, commands: [stopped("c")] });
    return s.agent.settle().finally(release);
  };
  expect(await s.supervise([s.timingOut(), reconciling, s.fixing])).toMatchObject({ outcome: "passed" });
  expect(allowed).toEqual({
    ...{ read: true, Read: false, bash: false, write: false, submit_reconciliation: true },
    "bash elsewhere": true,
  });

  await s.agent.begin();
  s.passDeadline();
  expect(await mayUse("bash")).toBe(true);
  expect(s.aborts).toEqual(["repair 0"]);
  await s.agent.settle(ABORTED);
});

test("a late release does not lift the next step's list", async () => {
  const { gate, mayUse } = gatedChat();
  const release = gate.hold(CHAT, ["read"]);
  gate.hold(CHAT, ["read"]);
  release();
  expect(await mayUse("bash")).toBe(false);
});
