/** Codex 0.143 to 0.177. */
import * as z from "zod";
import type { AgentRules, Rule } from "../../core/agent/rules.ts";
import type { Outcome, Usage } from "../../core/events.ts";
import { isObject } from "../../core/json.ts";
import type { LlmStart, ToolEnd } from "../../core/signals.ts";
import {
  compiled,
  count,
  envelopeWith,
  id,
  lenient,
  outcomeOfExit,
  outcomeOfStatus,
  quantity,
  text,
  words,
} from "../fields.ts";
import { PROMPT_DRIVEN_HOOKS, toolEndAs, toolEndOf, toolStartOf } from "../prompt-driven.ts";
import { each, rule } from "../rules.ts";
import { typedText } from "./prompts.ts";

export const codexUsage: z.ZodType<Usage> = compiled(
  z
    .object({
      input_tokens: quantity,
      output_tokens: quantity,
      cached_input_tokens: count,
      cache_write_input_tokens: count,
      reasoning_output_tokens: count,
    })
    .transform((usage) => ({
      input_tokens: usage.input_tokens,
      output_tokens: usage.output_tokens,
      cache_read_tokens: usage.cached_input_tokens,
      cache_write_tokens: usage.cache_write_input_tokens,
      reasoning_tokens: usage.reasoning_output_tokens,
    })),
);

/** Namespaces are joined on with no separator, as in `collaborationspawn_agent`. */
export const isSpawnTool = (name: string | undefined): boolean => name?.endsWith("spawn_agent") ?? false;

/** The first version of the spawn tool answers with the child's id, as JSON in a string. The second does not. */
export function spawnedOf(result: unknown): ToolEnd["spawned"] {
  const answer = typeof result === "string" ? result : JSON.stringify(result);
  return { id: /"agent_id":\s*"([^"]+)"/.exec(answer ?? "")?.[1], background: true };
}

const SHELL_TOOLS = new Set(words("Bash exec_command shell shell_command local_shell unified_exec"));

/** A command's hook carries only its output. Other tools fire this hook only if they succeed. */
function outcomeOfTool({ name, output }: ToolEnd): Outcome | undefined {
  const result = output?.result;
  if (isObject(result) && typeof result.exit_code === "number") return outcomeOfExit(result.exit_code);
  if (name === undefined || SHELL_TOOLS.has(name)) return undefined;
  if (name === "apply_patch" && typeof result === "string")
    return /^Exit code: [^0]/.test(result) ? "error" : "ok";
  return isObject(result) && result.isError === true ? "error" : "ok";
}

const preToolUse: Rule = (payload) => {
  const start = toolStartOf(payload);
  if (isSpawnTool(start.name)) start.spawns = "background";
  // In code mode, the calls that a script makes get ids of this form.
  if (start.id?.startsWith("exec-")) start.scripted = true;
  return start;
};

const postToolUse: Rule = (payload) => {
  const end = toolEndOf(payload);
  end.outcome ??= outcomeOfTool(end);
  if (isSpawnTool(end.name)) end.spawned = spawnedOf(end.output?.result);
  return end;
};

const modelRequest = z.object({ request_id: id, attempt_number: count, kind: text, model: text });

function callOf(request: z.output<typeof modelRequest>): Omit<LlmStart, "type"> {
  const { request_id, attempt_number = 1, kind, model } = request;
  const purpose =
    kind === undefined || kind === "sampling" ? undefined : kind.replace(/^\w+_compaction$/, "compaction");
  return { id: `${request_id}/${attempt_number}`, model, purpose };
}

const modelResponse = modelRequest.extend({
  status: text,
  error: text,
  response_id: text,
  token_usage: lenient(codexUsage),
});

export const codex: AgentRules = {
  name: "codex",
  envelope: envelopeWith({ runKey: ["turn_id"] }),
  recognises: (payload, { hook, runKey, transcriptPath = "" }) =>
    /rollout-[^\\/]*$/.test(transcriptPath) ||
    (runKey !== undefined && payload.prompt_id === undefined && hook !== "MessageDisplay"),
  hooks: {
    ...PROMPT_DRIVEN_HOOKS,
    UserPromptSubmit: rule(z.object({ prompt: text }), ({ prompt }) => ({
      type: "run.start",
      prompt: typedText(prompt),
      withTurn: true,
    })),
    ...each(["PreToolUse", "toolStarted", "tool_start"], preToolUse),
    ...each(["PostToolUse", "toolEnded", "tool_end"], postToolUse),
    toolFailed: toolEndAs("error"),
    PreModelRequest: rule(modelRequest, (request) => ({ type: "llm.start", ...callOf(request) })),
    PostModelRequest: rule(modelResponse, (response) => ({
      type: "llm.end",
      ...callOf(response),
      outcome: outcomeOfStatus(response.status),
      error: response.error,
      responseId: response.response_id,
      usage: response.token_usage,
    })),
  },
};
