import type { ModelTraffic } from "../../core/agent/traffic.ts";
import { fieldsOf, listOf } from "../../models/fields.ts";

export const traffic: ModelTraffic = {
  callerOf({ header, body }) {
    const sessionId = header("x-claude-code-session-id");
    if (!sessionId) return undefined;
    // The class and the prompt's id are sent only with CLAUDE_CODE_GATEWAY_HINT_HEADERS=1.
    const kind = header("x-claude-code-request-class");
    const { required } = fieldsOf(fieldsOf(fieldsOf(body.output_config).format).schema);
    const asksForTitle =
      listOf(body.tools).length === 0 && Array.isArray(required) && required[0] === "title";
    const hinted = kind === "main" || kind === "subagent" ? undefined : kind;
    return {
      sessionId,
      subagentId: header("x-claude-code-agent-id"),
      subagentType: header("x-claude-code-agent-type"),
      runKey: header("x-claude-code-prompt-id"),
      purpose: asksForTitle ? "title" : body.max_tokens === 1 ? "probe" : hinted,
    };
  },
  warmUpPath: "/api/hello",
};
