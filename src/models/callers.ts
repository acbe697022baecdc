/** Whose call a request is, by the ids that the agents themselves send. Nothing is guessed from other traffic. */
import { parseJson } from "../core/json.ts";
import { type Fields, fieldsOf, listOf, wordOf } from "./readers/reply.ts";

export interface Caller {
  readonly agent?: string;
  readonly sessionId?: string;
  readonly subagentId?: string;
  readonly subagentType?: string;
  readonly runKey?: string;
  readonly purpose?: string;
  readonly hooksFollow?: boolean;
}

export type Header = (name: string) => string | undefined;

function claudeCode(header: Header, body: Fields): Caller | undefined {
  const sessionId = header("x-claude-code-session-id");
  if (!sessionId) return undefined;
  // The class and the prompt's id are sent only with CLAUDE_CODE_GATEWAY_HINT_HEADERS=1.
  const kind = header("x-claude-code-request-class");
  const { required } = fieldsOf(fieldsOf(fieldsOf(body.output_config).format).schema);
  const asksForTitle = listOf(body.tools).length === 0 && Array.isArray(required) && required[0] === "title";
  const hinted = kind === "main" || kind === "subagent" ? undefined : kind;
  return {
    agent: "claude-code",
    sessionId,
    subagentId: header("x-claude-code-agent-id"),
    subagentType: header("x-claude-code-agent-type"),
    runKey: header("x-claude-code-prompt-id"),
    purpose: asksForTitle ? "title" : body.max_tokens === 1 ? "probe" : hinted,
  };
}

function codex(header: Header, body: Fields): Caller | undefined {
  // A WebSocket's headers are those of its first turn, so the body comes first.
  const text =
    wordOf(fieldsOf(body.client_metadata)["x-codex-turn-metadata"]) ?? header("x-codex-turn-metadata");
  if (text === undefined && !header("originator")?.startsWith("codex")) return undefined;
  const turn = fieldsOf(parseJson(text ?? ""));
  const sessionId = wordOf(turn.session_id) ?? header("session-id") ?? header("session_id");
  const threadId = wordOf(turn.thread_id) ?? header("thread-id");
  const kind = turn.request_kind === "turn" ? undefined : wordOf(turn.request_kind);
  return {
    agent: "codex",
    sessionId,
    subagentId: threadId === sessionId ? undefined : threadId,
    runKey: wordOf(turn.turn_id),
    purpose: turn.thread_source === "thread_title" ? "title" : kind,
  };
}

/** pi sends no ids of its own accord. Its extensions add them, as any other client may. */
function labelled(header: Header, body: Fields): Caller {
  const relayed = header("x-nemo-relay-session-id");
  const isPi = relayed !== undefined || header("user-agent")?.startsWith("pi/");
  const agent = header("x-turnscope-agent") ?? (isPi ? "pi" : undefined);
  const asksForNothing = (body.max_tokens ?? body.max_completion_tokens) === 1;
  const sessionId = header("x-turnscope-session-id") ?? relayed;
  return {
    agent,
    sessionId,
    hooksFollow: (agent === "pi" && sessionId !== undefined) || undefined,
    subagentId: header("x-turnscope-subagent-id") ?? header("x-nemo-relay-subagent-id"),
    purpose: agent === "pi" && asksForNothing ? "cache_warming" : undefined,
  };
}

export function callerOf(header: Header, body: Fields): Caller {
  return claudeCode(header, body) ?? codex(header, body) ?? labelled(header, body);
}
