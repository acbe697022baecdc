import { type Fields, fieldsOf, listOf, wordOf } from "../fields.ts";
import { openAiSpending } from "../usage.ts";
import type { ModelApi, ModelReply } from "./reply.ts";

/** A chunk and a whole completion differ only in the key of the message. Further choices count in the usage. */
function readCompletion(completion: Fields, key: "delta" | "message", reply: ModelReply): void {
  reply.describe(completion);
  const choice = listOf(completion.choices).find(({ index }) => !index);
  if (!choice) return;
  const message = fieldsOf(choice[key]);
  reply.addText(message.content ?? message.refusal);
  if (message.reasoning_content || message.reasoning) reply.hasToken = true;
  for (const [place, call] of listOf(message.tool_calls).entries()) {
    const { name, arguments: piece, input } = fieldsOf(call.function ?? call.custom);
    reply.addToolCall(call.index ?? call.id ?? place, { id: call.id, name }, piece ?? input);
  }
  reply.finishReason = wordOf(choice.finish_reason) ?? reply.finishReason;
}

export const openAiChat: ModelApi = {
  path: "/chat/completions",
  provider: "openai",
  saysWhenOver: false,
  spending: openAiSpending,

  readEvent(event, reply): void {
    readCompletion(event, "delta", reply);
    if (event.error) reply.fail(event.error);
  },

  readWhole(body, reply): void {
    readCompletion(body, "message", reply);
    reply.isOver = Array.isArray(body.choices);
  },
};
