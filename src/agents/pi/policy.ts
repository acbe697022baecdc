import type { PolicyDialect } from "../../core/agent/policy.ts";

export const policy: PolicyDialect = {
  // `tool_execution_start` comes before pi has validated the arguments, and cannot stop the call.
  holdingHooks: /^(?:tool.?call|user.?bash)$/i,
  // Its clients want an object.
  neutral: {},
  needsNotice: true,
  // `user_bash` is the user's own `!cmd`.
  tools: ["bash", "read", "edit", "write", "grep", "find", "ls", "codemode", "user_bash"],
  toolArguments: {
    bash: ["command", "timeout"],
    user_bash: ["command", "cwd", "excludeFromContext", "exclude_from_context"],
    read: ["path", "offset", "limit"],
    write: ["path", "content"],
    edit: ["path", "edits", "oldText", "newText"],
  },
};
