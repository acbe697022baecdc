/** pi 0.84 to 1.11: its native extension events, and the wire format of Relay's extension. */
import * as z from "zod";
import type { AgentRules, Payload, Rule } from "../../core/agent/rules.ts";
import { isObject } from "../../core/json.ts";
import { type Signal, type ToolEnd, type ToolStart, wrap } from "../../core/signals.ts";
import {
  count,
  envelopeWith,
  flag,
  lenient,
  outcomeOfStatus,
  spelled,
  text,
  textOf,
  words,
} from "../fields.ts";
import { toolEndOf, toolStartOf } from "../prompt-driven.ts";
import { asMark, detailsOf, each, ignore, rule } from "../rules.ts";
import {
  callEndOf,
  outcomeOfReply,
  outcomeOfToolResult,
  piMessage,
  piUsage,
  spendingOf,
  toolUsageOf,
} from "./messages.ts";
import { typedPrompt } from "./prompts.ts";

/** The wire format drops `parentToolCallId`, but a nested call's id is its parent's and a number. */
function nested<Call extends ToolStart | ToolEnd>(call: Call): Call {
  call.parentId ??= call.id?.includes("/") ? /^(.+)\/\d+$/.exec(call.id)?.[1] : undefined;
  return call;
}

const toolExecutionEnd: Rule = (payload) => {
  const end = nested(toolEndOf(payload));
  const result = end.output?.result;
  const output = isObject(result) ? textOf(result.content) : textOf(result);
  if (output !== undefined) end.output = { result: output };
  if (typeof payload.isError === "boolean") end.outcome = outcomeOfToolResult(payload.isError, output);
  if (end.outcome !== "ok") end.error = output;
  // The message that follows adds the usage of nested calls to their caller's.
  const usage =
    isObject(result) && result.usage && !end.parentId ? piUsage.safeParse(result.usage).data : undefined;
  return usage
    ? [end, ...toolUsageOf(end.id, spendingOf(usage)).map((sum) => ({ ...sum, partial: true }))]
    : end;
};

const userBash: Rule = (payload) => {
  // pi gives the command no id and no end. The wire format adds both.
  if (payload.tool_call_id !== undefined) return { ...toolStartOf(payload), name: "user_bash", byUser: true };
  const input = { ...detailsOf(payload), ...wrap("cwd", payload.cwd) };
  return { type: "tool.start", name: "user_bash", input, byUser: true, endless: true };
};

/** This reports the gate's verdict, not how the command went. */
const userBashEnd: Rule = (payload) => {
  const end = toolEndOf(payload);
  const result = end.output?.result;
  const refused = end.outcome === "error";
  const error = refused && isObject(result) ? textOf(result.content) : undefined;
  return { ...end, byUser: true, outcome: refused ? "blocked" : undefined, output: undefined, error };
};

const turn = spelled(
  { index: count, outcome: text, message: lenient(piMessage) },
  { index: ["turn_seq", "turnIndex", "turn_index"] },
);

const turnEnd = rule(turn, ({ index, outcome, message }) => ({
  type: "turn.end",
  id: index?.toString(),
  outcome: outcomeOfStatus(outcome) ?? (message && outcomeOfReply(message)),
  output: wrap("answer", textOf(message?.content)),
  error: message?.errorMessage,
}));

const request = z.object({ model: text, max_tokens: count, max_completion_tokens: count });

const beforeProviderRequest = rule(z.object({ payload: lenient(request) }), ({ payload }) => {
  const isRefresh = (payload?.max_tokens ?? payload?.max_completion_tokens) === 1;
  return {
    type: "llm.start",
    model: payload?.model,
    ...(isRefresh && { purpose: "cache_warming", outsideTurn: true }),
  };
});

const response = z.object({ status: z.number().int(), headers: lenient(z.record(z.string(), z.unknown())) });

const afterProviderResponse = rule(response, ({ status, headers }) => ({
  type: "llm.progress",
  httpStatus: status,
  requestId: text.parse(headers?.["request-id"] ?? headers?.["x-request-id"] ?? headers?.date),
}));

const messageUpdate = rule(
  z.object({ assistantMessageEvent: lenient(z.object({ type: text, contentIndex: count })) }),
  ({ assistantMessageEvent: update }) =>
    update?.type?.endsWith("_start") && update.contentIndex === 0
      ? { type: "llm.progress", firstToken: true }
      : [],
);

const messageEnd = rule(z.object({ message: piMessage }), ({ message }) => {
  if (message.role === "assistant") return callEndOf(message);
  if (message.role === "toolResult" && message.usage)
    return toolUsageOf(message.toolCallId, spendingOf(message.usage));
  return message.role === "user"
    ? { type: "mark", details: wrap("prompt", typedPrompt(textOf(message.content))) }
    : [];
});

const summaryEntry = lenient(z.object({ summary: text, usage: lenient(piUsage) }));

/** Summaries fire no message events, so their entry is the only end that their call gets. */
function summarised(purpose: string, entryKey: string): Rule {
  return (payload) => {
    const { [entryKey]: entry, ...rest } = payload;
    const { summary, usage } = summaryEntry.parse(entry) ?? {};
    if (!usage) return asMark(rest);
    const output = wrap("content", summary);
    return [{ type: "llm.end", purpose, outcome: "ok", output, ...spendingOf(usage) }, asMark(rest)];
  };
}

const compactFailed = rule(z.object({ aborted: flag, errorMessage: text }), (failure, payload): Signal[] => {
  const outcome = failure.aborted ? "interrupted" : "error";
  return [
    { type: "llm.end", purpose: "compaction", outcome, error: failure.errorMessage, maybeUnsent: true },
    asMark(payload),
  ];
});

const subagentEnd = rule(z.object({ aborted: flag, message: lenient(piMessage) }), ({ aborted, message }) => {
  const replied = message && message.stopReason !== "toolUse" ? outcomeOfReply(message) : undefined;
  const [output, error] = [wrap("answer", textOf(message?.content)), message?.errorMessage];
  return { type: "subagent.end", outcome: aborted ? "interrupted" : replied, output, error };
});

/** In printed events, which have none for requests, a reply's start stands for its request. */
const printedMessageStart: Rule = ({ printed, message }) => {
  const reply = printed === true ? piMessage.parse(message) : undefined;
  return reply?.role === "assistant" && !callEndOf(reply).maybeUnsent
    ? { type: "llm.start", model: reply.model }
    : [];
};

const onTool = (payload: Payload, ran: boolean): Signal => {
  const { id, input } = toolStartOf(payload);
  return { type: "mark", toolId: id, phase: ran ? "ran" : undefined, details: wrap("input", input) };
};

const hooks: Record<string, Rule> = {
  session_start: rule(z.object({ reason: text, cwd: text }), ({ reason, cwd }, payload) => ({
    type: "session.start",
    continues: reason === "reload",
    details: { ...detailsOf(payload), ...wrap("cwd", cwd) },
  })),
  session_shutdown: (payload) =>
    payload.reason === "reload"
      ? asMark(payload)
      : // On SIGTERM, 0.84 shuts down first and then reports the killed tool.
        { type: "session.end", outcome: "ok", output: detailsOf(payload), early: true },

  before_agent_start: rule(z.object({ prompt: text }), ({ prompt }) => ({
    type: "run.start",
    prompt: typedPrompt(prompt),
  })),
  // `pi --mode json` prints no `before_agent_start`, so its reader puts the prompt here.
  agent_start: ({ prompt }) =>
    typeof prompt === "string"
      ? [{ type: "run.start", prompt: typedPrompt(prompt) }, { type: "attempt.start" }]
      : { type: "attempt.start" },
  agent_end: () => ({ type: "attempt.end" }),
  agent_settled: ({ aborted }) => ({
    type: "run.end",
    outcome: aborted === true ? "interrupted" : undefined,
  }),
  turn_start: rule(turn, ({ index }) => ({ type: "turn.start", id: index?.toString() })),
  turn_end: turnEnd,

  tool_execution_start: (payload) => nested(toolStartOf(payload)),
  // Only the native events go on to say whether the call ran.
  tool_call: (payload) => ({ ...nested(toolStartOf(payload)), checked: payload.toolCallId !== undefined }),
  tool_result: (payload) => onTool(payload, true),
  tool_arguments_transformed: (payload) => onTool(payload, false),
  tool_execution_end: toolExecutionEnd,
  user_bash: userBash,
  user_bash_end: userBashEnd,

  before_provider_headers: () => ({ type: "llm.start" }),
  before_provider_request: beforeProviderRequest,
  after_provider_response: afterProviderResponse,
  message_update: messageUpdate,
  message_end: messageEnd,
  session_compact: summarised("compaction", "compactionEntry"),
  session_tree: summarised("branch_summary", "summaryEntry"),
  session_compact_failed: compactFailed,
  model_redirect: rule(z.object({ code: text }), ({ code }, payload) => ({
    ...asMark(payload),
    reason: code,
  })),

  // Our extension's own, around the events of a pi that a tool started.
  subagent_start: rule(z.object({ prompt: text, spawnedBy: text }), (fields) => ({
    type: "subagent.start",
    ...fields,
    background: false,
  })),
  subagent_end: subagentEnd,

  // Only `pi --mode json` has these.
  message_start: printedMessageStart,
  compaction_start: (payload) => [asMark(payload), { type: "llm.start", purpose: "compaction" }],
  compaction_end: (payload) => (payload.result ? summarised("compaction", "result") : compactFailed)(payload),

  ...each(["context", "context_with_system", "provider_stream_event", "tool_execution_update"], ignore),
  ...each(
    words(`project_trust resources_discover input agent_before_settle session_before_compact
      cache_warming_decision session_before_tree session_before_switch session_before_fork model_select
      thinking_level_select session_info_changed ui_prompt_start ui_prompt_end mcp_servers_change
      posts_dropped`),
    asMark,
  ),
};

export const pi: AgentRules = {
  name: "pi",
  // A native event names no session, so extensions send it beside the id.
  unwrap: ({ event, session_id, hook_event_name }) =>
    isObject(event) && hook_event_name === undefined ? { session_id, ...event } : undefined,
  envelope: envelopeWith({ attempt: ["attempt_index"] }),
  recognises: (_, { hook = "" }) => Object.hasOwn(hooks, hook),
  hooks,
};
