import { textOf } from "../../../classification/fields.ts";
import type { Row } from "../../../core/agent/transcripts.ts";
import type { Micros } from "../../../core/events.ts";
import { asText } from "../../../transcripts/format.ts";
import type { CodexThread } from "./thread.ts";

/** Reads one item of the conversation as the model sees it. */
export function readItem(thread: CodexThread, item: Row, at: Micros): void {
  const type = asText(item.type) ?? "";
  const id = asText(item.call_id) ?? asText(item.id);
  if (type === "message") {
    const text = textOf(item.content);
    if (item.role === "assistant") thread.assistantMessage(text, item.phase !== "commentary", at);
    else if (text?.startsWith("<hook_prompt")) thread.blockedStop(at);
    else if (text?.startsWith("<user_shell_command>")) thread.setAside();
    else if (item.role === "user") thread.userItem(text, at);
  } else if (type.endsWith("_output") && id !== undefined) {
    thread.toolOutput(id, item.output, at);
  } else if (type.endsWith("_call")) {
    thread.toolCall(id ?? `${type}-${at}`, item, at);
  }
}
