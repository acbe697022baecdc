import { isObject } from "../core/json.ts";
import { claudeCode } from "./claude-code.ts";
import { codex } from "./codex.ts";
import { compiled, finder, id, SPELLINGS } from "./fields.ts";
import { pi } from "./pi.ts";
import type { AgentRules } from "./rules.ts";

export const builtInAgents: readonly AgentRules[] = [pi, codex, claudeCode];

/** The agent that sent `payload`, or `undefined` when this payload alone does not tell. */
export function detectAgent(payload: unknown): string | undefined {
  if (!isObject(payload)) return undefined;
  return builtInAgents.find((agent) => agent.recognises?.(payload, agent.envelope.parse(payload)))?.name;
}

const sessionId = compiled(id);
const findSessionId = finder(SPELLINGS.sessionId);

export function sessionIdOf(payload: unknown): string | undefined {
  return isObject(payload) ? sessionId.safeParse(findSessionId(payload)).data : undefined;
}
