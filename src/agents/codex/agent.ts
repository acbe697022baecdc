import { codex as table } from "../../classification/codex/table.ts";
import type { Agent } from "../../core/agent/agent.ts";
import { hookDenial, preToolUse } from "../../core/agent/policy.ts";
import { isObject, parseJson } from "../../core/json.ts";
import { fieldsOf, wordOf } from "../../models/fields.ts";
import { LegacyCodexStream } from "./printed/legacy.ts";
import { CodexStream } from "./printed/stream.ts";
import { transcripts } from "./transcripts/index.ts";

const HISTORY = "list_windows list_items read_item search_contents";
const NOTES = "thread_hint list_files_by_prefix read_file search_contents append_to_file write_file";

export const codex: Agent = {
  ...table,
  home: { variable: "CODEX_HOME", path: [".codex"] },
  transcripts,
  printed: {
    streams: (onRun) => [new CodexStream(onRun), new LegacyCodexStream(onRun)],
    sessionHeader(row) {
      // The rollouts of 2025 have no envelope.
      const header =
        row.type === undefined && "instructions" in row ? row : row.type === "session_meta" && row.payload;
      if (!isObject(header)) return undefined;
      return { id: header.id, cwd: header.cwd, forkedFrom: header.forked_from_id };
    },
  },
  traffic: {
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
  },
  policy: {
    holdingHooks: /^(?:pre.?tool.?use|tool.?start(?:ed)?)$/i,
    deny: hookDenial,
    // Codex 0.177 takes new arguments only with `allow`, and still asks for approval afterwards.
    rewrite: (updatedInput) => preToolUse({ permissionDecision: "allow", updatedInput }),
    hasLongIntegers: true,
    tools: `Bash apply_patch view_image update_plan request_user_input spawn_agent list_mcp_resources
    list_mcp_resource_templates read_mcp_resource create_goal update_goal`.split(/\s+/),
    moreTools: /^(?:collaboration|multi_agent_v1)[a-z_]+$/,
    toolArguments: { Bash: ["command"], apply_patch: ["command"] },
  },
};
