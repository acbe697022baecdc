import { homedir } from "node:os";
import { join, resolve } from "node:path";

const HOMES = {
  pi: { variable: "PI_CODING_AGENT_DIR", path: [".pi", "agent"] },
  codex: { variable: "CODEX_HOME", path: [".codex"] },
  "claude-code": { variable: "CLAUDE_CONFIG_DIR", path: [".claude"] },
} as const;

export type AgentName = keyof typeof HOMES;
export const AGENT_NAMES = Object.keys(HOMES) as readonly AgentName[];

/** The directory of each agent whose files may be read. */
export type AgentHomes = Partial<Record<AgentName, string>>;

/** Where the agent keeps its settings and sessions. */
export function agentHome(agent: AgentName, env: NodeJS.ProcessEnv = process.env): string {
  const { variable, path } = HOMES[agent];
  const user = env.HOME || homedir();
  const moved = env[variable];
  return moved ? resolve(moved.replace(/^~(?=$|\/)/, () => user)) : join(user, ...path);
}

/** Each agent's own home, or `directory` for all of them. */
export function agentHomes(directory?: string, env: NodeJS.ProcessEnv = process.env): AgentHomes {
  return Object.fromEntries(AGENT_NAMES.map((agent) => [agent, directory ?? agentHome(agent, env)]));
}
