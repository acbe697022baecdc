import { claudeCode as table } from "../../classification/claude-code/table.ts";
import type { Agent } from "../../core/agent/agent.ts";
import { hookDenial, preToolUse } from "../../core/agent/policy.ts";
import { fieldsOf, listOf } from "../../models/fields.ts";
import { ClaudeStream } from "./printed/stream.ts";
import { transcripts } from "./transcripts/index.ts";

export const claudeCode: Agent = {
  ...table,
  home: { variable: "CLAUDE_CONFIG_DIR", path: [".claude"] },
  transcripts,
  printed: { streams: (onRun) => [new ClaudeStream(onRun)] },
  traffic: {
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
  },
  policy: {
    holdingHooks: /^pre.?tool.?use$/i,
    deny: hookDenial,
    // An `allow` would skip the user's permission prompt.
    rewrite: (updatedInput) => preToolUse({ updatedInput }),
    tools: `Agent Task AskUserQuestion Bash PowerShell CronCreate CronDelete CronList Edit EnterPlanMode
    ExitPlanMode EnterWorktree ExitWorktree Glob Grep ListAgents Monitor NotebookEdit Read ReportFindings
    ScheduleWakeup SendMessage Skill TaskCreate TaskGet TaskList TaskOutput TaskStop TaskUpdate TodoWrite
    ToolSearch WebFetch WebSearch Workflow Write`.split(/\s+/),
    toolArguments: {
      Bash: ["command", "description", "timeout", "run_in_background", "dangerouslyDisableSandbox"],
      Read: ["file_path", "offset", "limit", "pages"],
      Write: ["file_path", "content"],
      Edit: ["file_path", "old_string", "new_string", "replace_all"],
    },
  },
};
