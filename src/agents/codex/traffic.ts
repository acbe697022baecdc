import type { ModelTraffic } from "../../core/agent/traffic.ts";
import { parseJson } from "../../core/json.ts";
import { fieldsOf, wordOf } from "../../models/fields.ts";

const HISTORY = "list_windows list_items read_item search_contents";
const NOTES = "thread_hint list_files_by_prefix read_file search_contents append_to_file write_file";

export const traffic: ModelTraffic = {
  callerOf({ header, body }) {
    // A WebSocket's headers are those of its first turn, so the body comes first.
    const text =
      wordOf(fieldsOf(body.client_metadata)["x-codex-turn-metadata"]) ?? header("x-codex-turn-metadata");
    if (text === undefined && !header("originator")?.startsWith("codex")) return undefined;
    const turn = fieldsOf(parseJson(text ?? ""));
    const sessionId = wordOf(turn.session_id) ?? header("session-id") ?? header("session_id");
    const threadId = wordOf(turn.thread_id) ?? header("thread-id");
    const kind = turn.request_kind === "turn" ? undefined : wordOf(turn.request_kind);
    return {
      sessionId,
      subagentId: threadId === sessionId ? undefined : threadId,
      runKey: wordOf(turn.turn_id),
      purpose: turn.thread_source === "thread_title" ? "title" : kind,
    };
  },
  servicePaths: {
    // Voice is absent, since it needs a WebSocket.
    openai: [
      "/alpha/search",
      "/images/generations",
      "/images/edits",
      "/memories/trace_summarize",
      "/analytics/codex/turn-costs",
      ...HISTORY.split(" ").map((name) => `/alpha/history/v2/${name}`),
      ...NOTES.split(" ").map((name) => `/alpha/notes/v2/${name}`),
    ],
  },
};
