import { compiled, finder, id, SPELLINGS } from "../classification/fields.ts";
import type { Agent } from "../core/agent/agent.ts";
import { isObject } from "../core/json.ts";
import { claudeCode } from "./claude-code/agent.ts";
import { codex } from "./codex/agent.ts";
import { pi } from "./pi/agent.ts";

export const builtInAgents: readonly Agent[] = [pi, codex, claudeCode];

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
