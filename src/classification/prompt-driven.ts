/** The hooks of agents that report prompts and stops, and no turns. */
import * as z from "zod";
import type { Payload, Rule } from "../core/agent/rules.ts";
import type { JsonObject, Outcome } from "../core/events.ts";
import { asObject, type Signal, type ToolEnd, type ToolStart, wrap } from "../core/signals.ts";
import { flag, lenient, outcomeOfStatus, text, toolCall, toolResult } from "./fields.ts";
import { asMark, detailsOf, each, rule } from "./rules.ts";

export function toolStartOf(payload: Payload): ToolStart {
  const { id, name, input, parentId } = toolCall.parse(payload);
  return { type: "tool.start", id, name, input: asObject(input, "input"), parentId };
}

/** The outcome is set only if the payload states one. */
export function toolEndOf(payload: Payload): ToolEnd {
  // Spreading the start would make this common hook markedly slower.
  const { id, name, input, parentId } = toolStartOf(payload);
  const { result, status, error, durationMs } = toolResult.parse(payload);
  const output = wrap("result", result);
  const outcome = outcomeOfStatus(status);
  return { type: "tool.end", id, name, input, parentId, output, outcome, error, durationMs };
}

export function toolEndAs(outcome: Outcome): Rule {
  return (payload) => ({ ...toolEndOf(payload), outcome });
}

/** An end that no hook can take back, of the subagent that it names or else of the run. */
export function finalEnd(payload: Payload, outcome: Outcome, error?: string): Signal[] {
  if (payload.agent_id) return [{ type: "subagent.end", outcome, error }];
  return [
    { type: "turn.end", outcome, error, refusal: payload.reason === "permission_denied" },
    { type: "run.end", outcome, error },
  ];
}

const sessionStart = rule(z.object({ source: text, cwd: text }), ({ source, cwd }, payload) => {
  if (source === "compact") return asMark(payload);
  const details: JsonObject = { ...detailsOf(payload), ...wrap("cwd", cwd) };
  return { type: "session.start", once: source !== undefined && source !== "resume", details };
});

const stop = z.object({
  stop_hook_active: flag,
  last_assistant_message: text,
  background_tasks: lenient(z.array(z.object({ id: z.string() }))),
});

export const subagentStop: Rule = rule(stop, ({ last_assistant_message }) => ({
  type: "subagent.end",
  outcome: "ok",
  output: wrap("answer", last_assistant_message),
}));

/** `typedText` takes the agent's markup off a prompt, which a mark then keeps whole. */
export function promptHooks(
  typedText?: (prompt: string) => string,
  endedTasksOf?: (prompt?: string) => string[] | undefined,
): Record<string, Rule> {
  const submit = rule(z.object({ prompt: text }), ({ prompt: sent }): Signal[] => {
    const prompt = (sent && typedText?.(sent)) || sent;
    const start: Signal = { type: "run.start", prompt, withTurn: true, endedTasks: endedTasksOf?.(sent) };
    return prompt === sent
      ? [start]
      : [start, { type: "mark", name: "full_prompt", details: wrap("prompt", sent) }];
  });
  return each(["UserPromptSubmit", "beforeSubmitPrompt", "promptSubmitted"], submit);
}

export const PROMPT_DRIVEN_HOOKS: Record<string, Rule> = {
  ...each(["SessionStart", "agentStarted"], sessionStart),
  ...each(["SessionEnd", "agentEnded"], (payload) => ({
    type: "session.end",
    outcome: "ok",
    output: detailsOf(payload),
  })),
  ...promptHooks(),
  Stop: rule(stop, ({ stop_hook_active, last_assistant_message, background_tasks }) => ({
    type: "turn.end",
    outcome: "ok",
    output: wrap("answer", last_assistant_message),
    stop: stop_hook_active ? "again" : "first",
    runningTasks: background_tasks?.map(({ id }) => id),
  })),
  Interrupt: (payload) => finalEnd(payload, "interrupted"),
  SubagentStart: () => ({ type: "subagent.start" }),
  ...each(["SubagentStop", "SubagentEnd"], subagentStop),
  // It carries no call id.
  PermissionRequest: rule(z.object({ tool_name: text }), ({ tool_name }, payload) => ({
    ...asMark(payload),
    toolName: tool_name,
    phase: "asking",
  })),
  ...each(["PreCompact", "PostCompact", "compaction"], asMark),
};
