import { type Fields, fieldsOf, listOf, wordOf } from "../fields.ts";
import { isWebSearch, openAiSpending } from "../usage.ts";
import type { ModelApi, ModelReply } from "./reply.ts";

function isToolCall(item: Fields): boolean {
  return item.type === "function_call" || item.type === "custom_tool_call";
}

function readToolCall(item: Fields, reply: ModelReply): void {
  reply.addToolCall(item.call_id, { id: item.call_id, name: item.name }, item.arguments ?? item.input);
  reply.finishReason = "tool_calls";
}

function readResponse(response: Fields, reply: ModelReply): void {
  reply.describe(response);
  const items = listOf(response.output);
  // Some servers leave the output out of the last event, since it has been streamed.
  if (items.length > 0) reply.forgetContent();
  for (const item of items) {
    if (isToolCall(item)) readToolCall(item, reply);
    if (isWebSearch(item)) reply.webSearches++;
    if (item.type !== "message") continue;
    reply.breakText();
    for (const part of listOf(item.content)) reply.addText(part.text ?? part.refusal);
  }
  if (response.status === "failed") return reply.fail(response.error);
  reply.finishReason = wordOf(fieldsOf(response.incomplete_details).reason) ?? reply.finishReason ?? "stop";
  reply.isOver = true;
}

export const openAiResponses: ModelApi = {
  path: "/responses",
  provider: "openai",
  saysWhenOver: true,
  spending: openAiSpending,

  readEvent(event, reply): void {
    const item = fieldsOf(event.item);
    switch (event.type) {
      case "response.output_text.delta":
      case "response.refusal.delta":
        return reply.addText(event.delta);
      case "response.output_item.added":
        reply.hasToken = true;
        if (item.type === "message") reply.breakText();
        return;
      case "response.output_item.done":
        reply.hasToken = true;
        if (isToolCall(item)) readToolCall(item, reply);
        if (isWebSearch(item)) reply.webSearches++;
        return;
      case "response.created":
        return reply.describe(fieldsOf(event.response));
      case "response.completed":
      case "response.incomplete":
        return readResponse(fieldsOf(event.response), reply);
      case "response.failed":
        return readResponse({ ...fieldsOf(event.response), status: "failed" }, reply);
      case "error":
        return reply.fail(event.error ?? event);
    }
  },

  readWhole(body, reply): void {
    if (Array.isArray(body.output)) readResponse(body, reply);
  },
};
