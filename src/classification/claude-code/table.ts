/** Claude Code 2.1. */
import * as z from "zod";
import type { AgentRules, Rule } from "../../core/agent/rules.ts";
import type { Json, Outcome } from "../../core/events.ts";
import { isObject } from "../../core/json.ts";
import { asObject, type ToolEnd, type ToolStart, wrap } from "../../core/signals.ts";
import { anything, envelopeWith, flag, id, spelled, text, textOf, words } from "../fields.ts";
import {
  finalEnd,
  PROMPT_DRIVEN_HOOKS,
  promptHooks,
  subagentStop,
  toolEndAs,
  toolEndOf,
  toolStartOf,
} from "../prompt-driven.ts";
import { asMark, each, rule } from "../rules.ts";
import { taskEndsOf, typedText } from "./prompts.ts";

/** `Task` is the older name. */
const isAgentTool = (name: string | undefined): boolean => name === "Agent" || name === "Task";

export function spawnsOf(name: string | undefined, input: unknown): ToolStart["spawns"] {
  if (!isAgentTool(name)) return undefined;
  return isObject(input) && input.run_in_background === true ? "background" : "waiting";
}

const STILL_RUNNING = new Set(["async_launched", "launched", "started", "running", "pending", "in_progress"]);
const agentResult = spelled(
  { id: text, status: text },
  { id: ["agentId", "agent_id", "subagentId", "subagent_id"] },
);

export function spawnedOf(name: string | undefined, result: unknown): ToolEnd["spawned"] {
  if (!isAgentTool(name) || !isObject(result)) return undefined;
  const { id, status } = agentResult.parse(result);
  return { id, background: STILL_RUNNING.has(status ?? "") };
}

/** The id of the background task in which a command goes on. */
export function taskOf(result: unknown): string | undefined {
  if (typeof result === "string") return /^Command running in background with ID: (\w+)/.exec(result)?.[1];
  return isObject(result) ? text.parse(result.backgroundTaskId) : undefined;
}

const REFUSAL =
  /^(?:PreToolUse:\S+ hook |Hook PreToolUse:\S+ denied|Permission (?:to use|for this)\b|This (?:Bash )?command (?:requires|contains)\b|Claude requested permissions to |The user doesn't want to )/;

/** A result's text is the only sign that a call was refused, or failed before it ran. */
export function outcomeOfUnrun(response: string | undefined): Outcome | undefined {
  if (response?.startsWith("<tool_use_error>")) return "error";
  return REFUSAL.test(response ?? "") ? "blocked" : undefined;
}

const batchedCall = z.object({
  tool_use_id: id,
  tool_name: text,
  tool_input: anything,
  tool_response: anything,
});

const postToolBatch = rule(z.object({ tool_calls: z.array(batchedCall) }), ({ tool_calls }) => [
  ...tool_calls.map((call): ToolEnd => {
    const response = textOf(call.tool_response);
    const outcome = outcomeOfUnrun(response);
    return {
      type: "tool.end",
      id: call.tool_use_id,
      name: call.tool_name,
      input: asObject(call.tool_input, "input"),
      output: outcome ? undefined : wrap("result", call.tool_response),
      error: outcome ? response : undefined,
      outcome,
      summary: true,
      task: taskOf(response),
    };
  }),
  {
    type: "mark",
    working: true,
    details: { tool_call_ids: tool_calls.map((call): Json => call.tool_use_id) },
  },
]);

const postToolUse: Rule = (payload) => {
  const end = toolEndOf(payload);
  const result = end.output?.result;
  end.outcome ??= isObject(result) && result.interrupted === true ? "interrupted" : "ok";
  end.spawned = spawnedOf(end.name, result);
  end.task = taskOf(result);
  return end;
};

const postToolUseFailure = rule(z.object({ is_interrupt: flag }), ({ is_interrupt }, payload) => ({
  ...toolEndOf(payload),
  outcome: is_interrupt ? "interrupted" : "error",
}));

const OWN_HOOKS: Record<string, Rule> = {
  ...each(["PostToolUseFailure", "ToolUseFailed"], postToolUseFailure),
  PermissionDenied: toolEndAs("blocked"),
  PostToolBatch: postToolBatch,
  StopFailure: rule(z.object({ error: text, last_assistant_message: text }), (fields, payload) =>
    finalEnd(payload, "error", fields.last_assistant_message ?? fields.error),
  ),
  MessageDisplay: (payload) => ({ ...asMark(payload), working: true }),
  ...each(
    words(`Setup InstructionsLoaded UserPromptExpansion PreSkillShellCommand Notification PreModelSwitch
      PostModelSwitch TaskCreated TaskCompleted Elicitation ElicitationResult ConfigChange FileChanged
      CwdChanged DirectoryAdded WorktreeCreate WorktreeRemove TeammateIdle`),
    asMark,
  ),
};

export const claudeCode: AgentRules = {
  name: "claude-code",
  envelope: envelopeWith({ runKey: ["prompt_id"] }),
  sessionHeaders: ["x-claude-code-session-id"],
  recognises: (payload, { hook = "", runKey, transcriptPath = "" }) =>
    runKey !== undefined ||
    Object.hasOwn(OWN_HOOKS, hook) ||
    /[\\/](?:\.claude|projects[\\/][^\\/]+)[\\/](?!.*rollout-)/.test(transcriptPath) ||
    (String(payload.tool_use_id).startsWith("toolu_") && payload.turn_id === undefined),
  hooks: {
    ...PROMPT_DRIVEN_HOOKS,
    ...promptHooks(typedText, (prompt) => taskEndsOf(prompt)?.map(({ task }) => task)),
    ...OWN_HOOKS,
    PreToolUse: (payload) => {
      const start = toolStartOf(payload);
      start.spawns = spawnsOf(start.name, start.input);
      return start;
    },
    PostToolUse: postToolUse,
    // Compaction stops a subagent that never started, and that has no type.
    SubagentStop: (payload) => (payload.agent_type === "" ? asMark(payload) : subagentStop(payload)),
  },
};
