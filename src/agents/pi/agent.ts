import { pi as table } from "../../classification/pi/table.ts";
import type { Agent } from "../../core/agent/agent.ts";
import { PiStream } from "./printed/stream.ts";
import { transcripts } from "./transcripts/index.ts";

export const pi: Agent = {
  ...table,
  home: { variable: "PI_CODING_AGENT_DIR", path: [".pi", "agent"] },
  transcripts,
  printed: {
    hooks: () => new PiStream(),
    isSharedOpening: (record) => record.type === "session" && !("session_id" in record),
    sessionHeader: ({ type, id, cwd }) => (type === "session" ? { id, cwd } : undefined),
  },
  traffic: {
    // pi sends no ids of its own accord. Its extensions add them, as any other client may.
    callerOf({ header, body, labels }) {
      const seemsPi =
        header("x-nemo-relay-session-id") !== undefined || header("user-agent")?.startsWith("pi/");
      if (labels.agent === undefined ? !seemsPi : labels.agent !== "pi") return undefined;
      const asksForNothing = (body.max_tokens ?? body.max_completion_tokens) === 1;
      return {
        ...labels,
        hooksFollow: labels.sessionId !== undefined || undefined,
        purpose: asksForNothing ? "cache_warming" : undefined,
      };
    },
  },
  policy: {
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
  },
};
