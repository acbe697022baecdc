import { expect, test } from "vitest";
import { builtInAgents, detectAgent } from "../../src/index.ts";
import { hookLogs, trace } from "../support/recordings.ts";
import { play } from "../support/scripts.ts";

/** Every event that the agents were seen to send, or declare. */
const EVENTS = {
  pi: `project_trust session_start resources_discover input before_agent_start agent_start turn_start message_start message_end
    context context_with_system before_provider_headers before_provider_request after_provider_response provider_stream_event
    message_update tool_execution_start tool_call tool_execution_update tool_result tool_execution_end turn_end agent_end
    agent_before_settle agent_settled user_bash session_before_compact session_compact session_compact_failed
    cache_warming_decision session_before_tree session_tree session_before_switch session_before_fork model_select
    thinking_level_select session_info_changed ui_prompt_start ui_prompt_end mcp_servers_change session_shutdown`,
  codex: `SessionStart UserPromptSubmit PreModelRequest PostModelRequest PreToolUse PermissionRequest PostToolUse PreCompact
    PostCompact SubagentStart SubagentStop Stop Interrupt SessionEnd`,
  "claude-code": `Setup SessionStart InstructionsLoaded UserPromptSubmit UserPromptExpansion PreSkillShellCommand MessageDisplay
    PreToolUse PermissionRequest PostToolUse PostToolUseFailure PostToolBatch SubagentStart SubagentStop Stop StopFailure
    Interrupt PreCompact PostCompact Notification SessionEnd PreModelSwitch PostModelSwitch TaskCreated TaskCompleted
    Elicitation ElicitationResult ConfigChange FileChanged CwdChanged DirectoryAdded WorktreeCreate PermissionDenied
    WorktreeRemove TeammateIdle`,
};

test.each([
  ["pi", 41],
  ["codex", 14],
  ["claude-code", 35],
])("%s has a rule for each of its %i events", (agent, count) => {
  const events = EVENTS[agent].split(/\s+/);
  expect(events).toHaveLength(count);
  expect(Object.keys(builtInAgents.find(({ name }) => name === agent).hooks)).toEqual(
    expect.arrayContaining(events),
  );
});

test.each(hookLogs)("no payload of $title is taken for another agent's", ({ agent, hooks }) => {
  expect(new Set(hooks.map(({ payload }) => detectAgent(payload) ?? agent))).toEqual(new Set([agent]));
  expect(detectAgent(hooks[0].payload)).toBe(agent);
});

test("older names and keys give the same tree", async () => {
  const payloads = [
    { eventName: "agentStarted", sessionId: 7 },
    { event: "before_submit_prompt", conversation_id: "7", prompt: "Go" },
    {
      type: "toolStarted",
      session: { id: "7" },
      call_id: "c",
      toolName: "shell",
      arguments: { command: "ls" },
    },
    { extra: { hook_event_name: "toolFailed", session_id: "7", tool_call_id: "c", result: "no" } },
    {
      event_name: "tool_end",
      task_id: "7",
      tool: { id: "d", name: "shell" },
      output: "yes",
      status: "success",
    },
    { name: "STOP", session_id: "7" },
    { event: "agentEnded", session_id: "7" },
  ];
  const traced = await trace(payloads.map((payload) => ({ agent: "codex", payload })));
  expect(traced.diagnostics).toEqual([]);
  expect(
    traced
      .ends()
      .map(({ start, data, metadata }) => [start.role, start.data, data?.result, metadata.outcome]),
  ).toEqual([
    ["tool", { command: "ls" }, "no", "error"],
    ["tool", null, "yes", "ok"],
    ["turn", { prompt: "Go" }, undefined, "ok"],
    ["run", { prompt: "Go" }, undefined, "ok"],
    ["session", expect.anything(), undefined, "ok"],
  ]);
});

test("Claude Code without prompt ids still has a run for each prompt, and a turn for each blocked stop", async () => {
  const call = { tool_name: "Read" };
  const traced = await play(
    "claude-code",
    "UserPromptSubmit",
    ["PreToolUse", call],
    ["PostToolUse", call],
    "Stop",
    ["Stop", { stop_hook_active: true }],
    "UserPromptSubmit",
    "Stop",
  );
  expect(traced.stats.scopes).toMatchObject({ run: 2, turn: 3, tool: 1 });
});

test("a call that only a batch ends is not guessed to have been refused", async () => {
  const call = { tool_name: "Bash", tool_use_id: "a" };
  const traced = await play(
    "claude-code",
    ["PreToolUse", call],
    ["PostToolBatch", { tool_calls: [{ ...call, tool_response: "hello" }] }],
  );
  expect(traced.ends("tool")[0]).toMatchObject({
    data: { result: "hello" },
    metadata: { outcome: "unknown" },
  });
});

test("a quoted number is still a number", async () => {
  const traced = await play("codex", [
    "PostModelRequest",
    { request_id: "r", token_usage: { input_tokens: "12", output_tokens: "3" } },
  ]);
  expect(traced.ends("llm")[0].metadata.usage).toMatchObject({ input_tokens: 12, output_tokens: 3 });
});

test("pi's native events may come beside their session id", async () => {
  const { hooks } = hookLogs.find(({ title }) => title === "pi/01-simple/native-events.jsonl");
  const wrapped = hooks.map(({ payload: { session_id, ...event }, ...hook }) => ({
    ...hook,
    payload: { session_id, event },
  }));
  expect((await trace(wrapped)).events).toEqual((await trace(hooks)).events);
});
