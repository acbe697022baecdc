import { type Fields, fieldsOf, listOf, wordOf } from "../fields.ts";
import { anthropicInnerCalls, anthropicSpending } from "../usage.ts";
import type { ModelApi, ModelReply } from "./reply.ts";

function readBlock(index: unknown, block: Fields, reply: ModelReply): void {
  if (block.type === "text") {
    reply.breakText();
    reply.addText(block.text);
  } else if (block.type === "fallback") {
    // The stream began under the name of the model that declined.
    reply.model = wordOf(fieldsOf(block.to).model) ?? reply.model;
  } else if (block.type === "tool_use") {
    // A streamed call starts with empty arguments, which its deltas replace.
    const isEmpty = Object.keys(fieldsOf(block.input)).length === 0;
    reply.addToolCall(index, block, isEmpty ? undefined : block.input);
  }
}

/** A closing count replaces the opening one, unless it is null. */
function laterCounts(opening: Fields | undefined, closing: Fields): Fields {
  return { ...opening, ...Object.fromEntries(Object.entries(closing).filter(([, count]) => count !== null)) };
}

export const anthropicMessages: ModelApi = {
  path: "/messages",
  provider: "anthropic",
  saysWhenOver: true,
  spending: anthropicSpending,
  innerCalls: anthropicInnerCalls,

  readEvent(event, reply): void {
    const delta = fieldsOf(event.delta);
    switch (event.type) {
      case "content_block_delta":
        if (delta.type === "input_json_delta") return reply.addToolCall(event.index, {}, delta.partial_json);
        return reply.addText(delta.text);
      case "content_block_start":
        reply.hasToken = true;
        return readBlock(event.index, fieldsOf(event.content_block), reply);
      case "message_start":
        return reply.describe(fieldsOf(event.message));
      case "message_delta":
        reply.finishReason = wordOf(delta.stop_reason) ?? reply.finishReason;
        reply.usage = laterCounts(reply.usage, fieldsOf(event.usage));
        return;
      case "message_stop":
        reply.isOver = true;
        return;
      case "error":
        return reply.fail(event.error);
    }
  },

  readWhole(body, reply): void {
    reply.describe(body);
    reply.finishReason = wordOf(body.stop_reason);
    reply.isOver = Array.isArray(body.content);
    for (const [index, block] of listOf(body.content).entries()) readBlock(index, block, reply);
  },
};
