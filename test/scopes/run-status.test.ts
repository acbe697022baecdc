import { expect, test } from "vitest";
import { createNormalizer } from "../../src/index.ts";
import { hookLogs, hooksOf, ingestAll } from "../support/recordings.ts";

const nameOf = ({ payload }) => payload.hook_event_name ?? payload.type;
const MINUTE = 60_000;

/** Plays a recording a piece at a time. */
function playing(title: string, options = {}) {
  const hooks = [...hooksOf(title)];
  const normalizer = createNormalizer({ exporters: [], timers: false, ...options });
  const session = { agent: hooks[0].agent, sessionId: hooks[0].payload.session_id };
  return {
    normalizer,
    session,
    hooks,
    status: (runSeq?: number) => normalizer.runs.status({ ...session, runSeq }),
    through(end: string | ((hook) => unknown)): void {
      const last = hooks.findIndex(typeof end === "string" ? (hook) => nameOf(hook) === end : end);
      expect(last).not.toBe(-1);
      ingestAll(normalizer, hooks.splice(0, last + 1));
    },
  };
}

/** Hooks of one made-up session. */
function sending(agent: string, options = {}) {
  const normalizer = createNormalizer({ exporters: [], timers: false, ...options });
  const session = { agent, sessionId: "s" };
  return {
    normalizer,
    session,
    status: (runSeq?: number) => normalizer.runs.status({ ...session, runSeq }),
    send: (hook_event_name: string, fields = {}, context = {}) =>
      normalizer.ingest(agent, { hook_event_name, session_id: "s", ...fields }, context),
  };
}

const call = (id: string) => ({ tool_name: "Bash", tool_use_id: id, tool_input: { command: `make ${id}` } });

test.each([
  ["pi/03-retry/native", "agent_end", "agent_settled"],
  ["codex/05-stop-reentry", "Stop", "SessionEnd"],
  ["claude-code/05-stop-hook-reentry", "Stop", "SessionEnd"],
])("%s has not settled at its first %s, but has by %s", async (title, pause, proof) => {
  const { normalizer, session, status, through } = playing(title);
  expect(status()).toEqual({ runSeq: 0, started: false, settled: false, commands: [] });
  let isResolved = false;
  const settled = normalizer.runs.settled(session).finally(() => (isResolved = true));
  through(pause);
  await normalizer.flush();
  expect([status(0).started, status(0).settled, isResolved]).toEqual([true, false, false]);
  through(proof);
  expect(await settled).toEqual({ runSeq: 0, started: true, settled: true, commands: [] });
});

test.each([
  ["pi/08-abort/native", "tool_call", "agent_settled", "interrupted"],
  ["codex/08-interrupt-and-kill", "PreToolUse", "Interrupt", "unknown"],
  ["claude-code/08-interrupt-and-kill", "PreToolUse", "Interrupt", "unknown"],
])("in %s, an interrupt settles the run and leaves its command in doubt", (title, start, end, state) => {
  const { status, through } = playing(title);
  const slow = /sleep|slow/;
  const command = expect.stringMatching(slow);
  through((hook) => nameOf(hook) === start && slow.test(JSON.stringify(hook.payload)));
  expect(status(0)).toMatchObject({ settled: false });
  expect(status(0).commands).toContainEqual(expect.objectContaining({ state: "open", command }));
  through(end);
  expect(status(0)).toMatchObject({ settled: true, commands: [{ state, command }] });
});

test("a command that Codex calls aborted, and that runs on, is unknown", async () => {
  const { home } = hookLogs.find(({ name }) => name === "codex/08-interrupt-and-kill");
  const { normalizer, hooks, status } = playing("codex/08-interrupt-and-kill", { transcripts: home });
  ingestAll(normalizer, hooks);
  await normalizer.shutdown();
  expect(status(0).commands).toMatchObject([{ state: "unknown", command: "sleep 2; echo late" }]);
});

test("a background command outlives its scope, until the agent says that it is over", () => {
  const { status, through } = playing("claude-code/06-subagents");
  through(({ payload }) => payload.background_tasks?.some(({ type }) => type === "shell"));
  const { runSeq, commands } = status();
  expect(commands).toMatchObject([{ state: "background", command: "sh slow.sh 2 bg" }]);
  through("UserPromptSubmit");
  expect(status(runSeq)).toMatchObject({ settled: true, commands: [] });
});

test("a background subagent keeps its run from settling", () => {
  const { send, status } = sending("claude-code");
  send("UserPromptSubmit", { prompt_id: "1" });
  send("SubagentStart", { prompt_id: "1", agent_id: "a", agent_type: "worker" });
  send("Stop", { prompt_id: "1" });
  send("UserPromptSubmit", { prompt_id: "2" });
  expect(status(0).settled).toBe(false);
  send("SubagentStop", { prompt_id: "2", agent_id: "a", agent_type: "worker" });
  expect(status(0).settled).toBe(true);
});

test.each([
  [false, []],
  [true, ["unknown"]],
])("a stop that lists no task ends one only in the same process (restarted: %s)", (restarted, states) => {
  const { send, status } = sending("claude-code");
  send("UserPromptSubmit", { prompt_id: "1" });
  send("PostToolUse", { prompt_id: "1", ...call("a"), tool_response: { backgroundTaskId: "t" } });
  send("Stop", { prompt_id: "1", background_tasks: [{ id: "t" }] });
  if (restarted) send("SessionEnd");
  send("UserPromptSubmit", { prompt_id: "2" });
  send("Stop", { prompt_id: "2", background_tasks: [] });
  expect(status(0).commands.map(({ state }) => state)).toEqual(states);
});

test("a late end resolves an unknown command", () => {
  const { send, status } = sending("codex");
  send("PreToolUse", { turn_id: "1", ...call("a") });
  send("PreToolUse", { turn_id: "1", ...call("b") });
  send("Interrupt", { turn_id: "1" });
  send("PostToolUse", { turn_id: "1", ...call("a"), tool_response: "" });
  expect(status(0).commands).toEqual([{ id: "b", tool: "Bash", command: "make b", state: "unknown" }]);
});

test("ten minutes of silence prove a stop", async () => {
  const { normalizer, session, send } = sending("codex");
  const time = Date.UTC(2027, 0, 1);
  send("UserPromptSubmit", { turn_id: "1" }, { time });
  send("Stop", { turn_id: "1" }, { time });
  const settled = normalizer.runs.settled(session);
  send("SessionStart", { session_id: "other" }, { time: time + 11 * MINUTE });
  expect(await settled).toMatchObject({ settled: true });
});

test.each([
  ["pi", "agent_start", "agent_settled", 2],
  ["pi", "tool_execution_start", "agent_settled", 25],
  ["codex", "UserPromptSubmit", "Interrupt", 5],
  ["claude-code", "UserPromptSubmit", "SessionEnd", 2],
])(
  "silence does not settle a %s run that hangs after %s, but a late %s does",
  (agent, first, last, hours) => {
    const { send, status } = sending(agent);
    const time = Date.UTC(2027, 0, 1);
    const later = { time: time + hours * 60 * MINUTE };
    const fields = agent === "pi" ? { toolCallId: "a", toolName: "bash" } : { turn_id: "1" };
    send(first, fields, { time });
    send(first, { ...fields, session_id: "other" }, later);
    expect(status(0)).toMatchObject({ started: true, settled: false });
    send(last, fields, later);
    expect(status(0).settled).toBe(true);
  },
);

test("our own shutdown settles nothing, and the doubt survives a restart", async () => {
  const first = sending("codex");
  first.send("PreToolUse", { turn_id: "1", ...call("a") });
  const waiting = first.normalizer.runs.settled(first.session);
  await Promise.all([expect(waiting).rejects.toThrow(/shut down/), first.normalizer.shutdown()]);

  const { send, status } = sending("codex", {
    restore: JSON.parse(JSON.stringify(first.normalizer.snapshot())),
  });
  expect(status(0)).toMatchObject({ settled: false, commands: [{ id: "a", state: "unknown" }] });
  send("SessionEnd");
  expect(status(0)).toMatchObject({ settled: true, commands: [{ id: "a", state: "unknown" }] });
});

test("a wait can be given up, and hears nothing of another tenant", async () => {
  const { normalizer, session, send } = sending("pi");
  const patience = new AbortController();
  const waiting = normalizer.runs.settled(session, { signal: patience.signal });
  for (const hook of ["agent_start", "agent_settled"]) send(hook, {}, { tenant: "other" });
  patience.abort(new Error("enough"));
  await expect(waiting).rejects.toThrow("enough");
  expect(normalizer.runs.status({ ...session, tenant: "other" }).settled).toBe(true);
});

test("a run whose commands had to be forgotten stays in doubt", () => {
  const { send, status } = sending("codex");
  for (let run = 0; run < 100; run++) {
    send("PreToolUse", { turn_id: `${run}`, ...call(`${run}`) });
    send("Interrupt", { turn_id: `${run}` });
  }
  expect(status(0).commands).toMatchObject([
    { tool: expect.stringContaining("remembered"), state: "unknown" },
  ]);
  expect(status(99).commands).toMatchObject([{ id: "99" }]);
});
