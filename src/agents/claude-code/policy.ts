import { hookDenial, type PolicyDialect, preToolUse } from "../../core/agent/policy.ts";

export const policy: PolicyDialect = {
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
};
