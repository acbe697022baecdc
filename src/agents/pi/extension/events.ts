/** Which of pi's events are forwarded, and with which fields. Histories, deltas and images stay behind. */
import { isObject } from "../../../core/json.ts";
import type { PiEvent } from "./api.ts";

type Fields = Record<string, unknown>;

/** `undefined` means that this event is not forwarded. */
type Projection = (event: PiEvent) => Fields | undefined;

/** Far above what the gateway keeps of a value, and well below the body that it refuses. */
const MAX_TEXT = 2 ** 20;

function pick(value: unknown, ...keys: string[]): Fields {
  return isObject(value) ? Object.fromEntries(keys.map((key) => [key, value[key]])) : {};
}

const only =
  (...keys: string[]): Projection =>
  (event) =>
    pick(event, ...keys);

function contentOf(content: unknown): unknown {
  if (!Array.isArray(content)) return content;
  return content.filter(isObject).flatMap((block) => {
    if (block.type === "toolCall") return pick(block, "type", "id", "name", "arguments");
    if (block.type === "image") return { type: "text", text: "[image]" };
    return typeof block.text === "string" ? { type: "text", text: block.text.slice(0, MAX_TEXT) } : [];
  });
}

function messageOf(message: unknown, ...keys: string[]): Fields {
  const fields = pick(message, "role", "content", "stopReason", "errorMessage", ...keys);
  return { ...fields, content: contentOf(fields.content) };
}

const CALL = ["toolCallId", "toolName", "parentToolCallId"];

export const PROJECTIONS: Readonly<Record<string, Projection>> = {
  session_start: only("reason", "previousSessionFile"),
  session_shutdown: only("reason"),
  before_agent_start: only("prompt"),
  agent_start: only(),
  agent_end: only(),
  agent_settled: only("aborted"),
  turn_start: only("turnIndex"),
  turn_end: (event) => ({ ...pick(event, "turnIndex", "outcome"), message: messageOf(event.message) }),

  before_provider_headers: only(),
  before_provider_request: ({ payload }) => ({
    payload: pick(payload, "model", "max_tokens", "max_completion_tokens"),
  }),
  after_provider_response: ({ status, headers }) => ({
    status,
    headers: pick(headers, "request-id", "x-request-id", "date"),
  }),
  // Only the first block's start, which dates the first token.
  message_update: ({ assistantMessageEvent: update }) =>
    isObject(update) && update.contentIndex === 0 && String(update.type).endsWith("_start")
      ? { assistantMessageEvent: pick(update, "type", "contentIndex") }
      : undefined,
  message_end({ message }) {
    if (!isObject(message)) return undefined;
    // Only this message has the usage of the model calls that a tool made.
    if (message.role === "toolResult" && message.usage)
      return { message: pick(message, "role", "toolCallId", "toolName", "usage") };
    if (message.role !== "assistant" && message.role !== "user") return undefined;
    return {
      message: messageOf(message, "provider", "model", "responseModel", "responseId", "durationMs", "usage"),
    };
  },

  tool_execution_start: only(...CALL, "args"),
  tool_call: only(...CALL, "input"),
  tool_result: only(...CALL, "input"),
  tool_execution_end: (event) => ({
    ...pick(event, ...CALL, "isError", "durationMs"),
    result: { content: contentOf(pick(event.result, "content").content) },
  }),
  user_bash: only("command", "cwd", "excludeFromContext"),

  session_before_compact: only("reason", "willRetry"),
  session_compact: (event) => ({
    ...pick(event, "reason", "willRetry", "fromExtension"),
    compactionEntry: pick(event.compactionEntry, "summary", "usage"),
  }),
  session_compact_failed: only("reason", "willRetry", "errorMessage", "aborted"),
  session_tree: (event) => ({
    ...pick(event, "newLeafId", "oldLeafId"),
    summaryEntry: pick(event.summaryEntry, "summary", "usage"),
  }),
  model_select: ({ model, source }) => ({ source, model: pick(model, "provider", "id") }),
};
