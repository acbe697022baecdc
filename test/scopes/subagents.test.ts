import { expect, test } from "vitest";
import { LIMITS } from "../../src/scopes/tree/limits.ts";
import { play } from "../support/scripts.ts";

const p = { prompt_id: "p" };
const by = (agent_id) => ({ ...p, agent_id, agent_type: "worker" });
const spawn = (id, caller = p) => ["PreToolUse", { ...caller, tool_name: "Agent", tool_use_id: id }];
const returned = (id, agentId, caller = p, status = "completed") => [
  "PostToolUse",
  { ...caller, tool_name: "Agent", tool_use_id: id, tool_response: { agentId, status } },
];

/** Each subagent as [id, what it hangs from, spawned_by, outcome]. */
function placesOf(traced) {
  const starts = new Map(traced.events.map((event) => [event.uuid, event]));
  return traced
    .ends("subagent")
    .map(({ start, metadata }) => {
      const parent = starts.get(start.parentUuid);
      return [
        metadata.subagent_id,
        parent.toolCallId ?? parent.metadata.subagent_id ?? parent.role,
        metadata.spawned_by,
        metadata.outcome,
      ];
    })
    .sort();
}

test("the agent's own link corrects the order of the starts", async () => {
  const traced = await play(
    "claude-code",
    spawn("A"),
    spawn("B"),
    ["SubagentStart", by("a")],
    ["SubagentStart", by("b")],
    ["SubagentStop", by("a")],
    returned("A", "a"),
    ["SubagentStop", by("b")],
    returned("B", "b"),
  );
  expect(placesOf(traced)).toEqual([
    ["a", "A", "A", "ok"],
    ["b", "B", "B", "ok"],
  ]);
  expect(traced.ends("subagent").map(({ start }) => start.metadata.inferred)).toEqual([undefined, undefined]);
});

test("nested subagents hang from the call that waits, or else from the run", async () => {
  const traced = await play(
    "claude-code",
    spawn("A"),
    ["SubagentStart", by("a")],
    spawn("B", by("a")),
    ["SubagentStart", by("b")],
    ["SubagentStop", by("b")],
    returned("B", "b", by("a")),
    spawn("C", by("a")),
    ["SubagentStart", by("c")],
    returned("C", "c", by("a"), "async_launched"),
    ["SubagentStop", by("c")],
    ["SubagentStop", by("a")],
    returned("A", "a"),
  );
  expect(placesOf(traced)).toEqual([
    ["a", "A", "A", "ok"],
    ["b", "B", "B", "ok"],
    ["c", "run", "C", "ok"],
  ]);
});

test("a background subagent that outlives the subagent that started it does not stretch the waiting call", async () => {
  const traced = await play(
    "claude-code",
    spawn("A"),
    ["SubagentStart", by("a")],
    spawn("C", by("a")),
    ["SubagentStart", by("c")],
    returned("C", "c", by("a"), "async_launched"),
    ["SubagentStop", by("a")],
    returned("A", "a"),
    ["Stop", p],
    60_000,
    ["SubagentStop", by("c")],
  );
  expect(placesOf(traced)).toEqual([
    ["a", "A", "A", "ok"],
    ["c", "run", "C", "ok"],
  ]);
  const waiting = traced.ends("tool").find(({ start }) => start.toolCallId === "A");
  expect(waiting.at - waiting.start.at).toBeLessThan(1e6);
});

test("a subagent's fatal error fails it and its call, and the turn goes on", async () => {
  const traced = await play(
    "claude-code",
    spawn("A"),
    ["SubagentStart", by("a")],
    ["StopFailure", by("a")],
    ["PostToolUseFailure", { ...p, tool_name: "Agent", tool_use_id: "A" }],
    ["Stop", p],
  );
  expect(placesOf(traced)).toEqual([["a", "A", "A", "error"]]);
  expect(traced.ends("run")[0].metadata).toMatchObject({ outcome: "ok", failed_tools: 1 });
});

test("an interrupt cuts off a subagent that is waited for, and not one in the background", async () => {
  const traced = await play(
    "claude-code",
    spawn("B"),
    ["SubagentStart", by("b")],
    returned("B", "b", p, "async_launched"),
    spawn("A"),
    ["SubagentStart", by("a")],
    ["Interrupt", p],
    ["SubagentStop", by("b")],
  );
  expect(placesOf(traced)).toEqual([
    ["a", "A", "A", "interrupted"],
    ["b", "run", "B", "ok"],
  ]);
});

test("Codex's subagents hang from their parent, and later work is a continuation in the run that asks for it", async () => {
  const child = (agent_id) => ({ agent_id, turn_id: `turn-${agent_id}` });
  const call = (id, caller, agent_id) =>
    ["PreToolUse", "PostToolUse"].map((hook) => [
      hook,
      { ...caller, tool_name: "spawn_agent", tool_use_id: id, tool_response: JSON.stringify({ agent_id }) },
    ]);
  const traced = await play(
    "codex",
    ...call("A", { turn_id: "t" }, "a"),
    ["SubagentStart", child("a")],
    ...call("B", child("a"), "b"),
    ["SubagentStart", child("b")],
    ["SubagentStop", child("a")],
    ["SubagentStop", child("b")],
    ["Stop", { turn_id: "t" }],
    ["UserPromptSubmit", { turn_id: "u" }],
    ["PreModelRequest", { ...child("a"), request_id: "r" }],
    ["SubagentStop", child("a")],
  );
  expect(placesOf(traced)).toEqual([
    ["a", "run", undefined, "ok"],
    ["a", "run", "A", "ok"],
    ["b", "a", "B", "ok"],
  ]);
  expect(traced.ends("llm")[0].metadata).toMatchObject({ run_seq: 1, subagent_id: "a" });
});

test("a chain deeper than the limit is flattened, and says so", async () => {
  const chain = Array.from({ length: 200 }, (_, at) => [
    "tool_call",
    { tool_call_id: `t${at}`, tool_name: "x", parentToolCallId: `t${at - 1}` },
  ]);
  expect((await play("pi", ...chain)).stats).toMatchObject({
    scopes: { tool: 200 },
    diagnostics: { too_deep: 1 },
  });
});

test("among too many calls to guess from, subagents wait for the agent's own link", async () => {
  const ids = Array.from({ length: LIMITS.guessedAmong + 50 }, (_, index) => String(index).padStart(4, "0"));
  const traced = await play(
    "claude-code",
    ...ids.map((id) => spawn(`call${id}`)),
    ...ids.map((id) => ["SubagentStart", by(id)]),
    ...ids.flatMap((id) => [["SubagentStop", by(id)], returned(`call${id}`, id)]),
  );
  expect(placesOf(traced)).toEqual(ids.map((id) => [id, `call${id}`, `call${id}`, "ok"]));
});
