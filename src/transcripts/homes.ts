import { existsSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";

const HOMES = {
  pi: { variable: "PI_CODING_AGENT_DIR", path: [".pi", "agent"] },
  codex: { variable: "CODEX_HOME", path: [".codex"] },
  "claude-code": { variable: "CLAUDE_CONFIG_DIR", path: [".claude"] },
} as const;

export type AgentName = keyof typeof HOMES;
export const AGENT_NAMES = Object.keys(HOMES) as readonly AgentName[];

/** The directory, or the directories, of each agent whose files may be read. */
export type AgentHomes = Partial<Record<AgentName, string | readonly string[]>>;

const userHome = (env: NodeJS.ProcessEnv): string => env.HOME || homedir();

const expand = (path: string, env: NodeJS.ProcessEnv): string =>
  resolve(path.replace(/^~(?=$|\/)/, () => userHome(env)));

/** Where the agent keeps its settings and sessions. */
export function agentHome(agent: AgentName, env: NodeJS.ProcessEnv = process.env): string {
  const { variable, path } = HOMES[agent];
  const moved = env[variable];
  return moved ? expand(moved, env) : join(userHome(env), ...path);
}

/** Each agent's own home and the other places that hold its sessions, or `directory` for all of them. */
export function agentHomes(directory?: string, env: NodeJS.ProcessEnv = process.env): AgentHomes {
  const placesOf = (agent: AgentName): string | string[] => {
    const home = directory ?? agentHome(agent, env);
    const others = [
      agent === "pi" && sessionDirSetting(home),
      directory === undefined && placeInEnvironment(agent, env),
    ].flatMap((path) => (path ? [expand(path, env)] : []));
    return others.length === 0 ? home : [home, ...others];
  };
  return Object.fromEntries(AGENT_NAMES.map((agent) => [agent, placesOf(agent)]));
}

function placeInEnvironment(agent: AgentName, env: NodeJS.ProcessEnv): string | undefined {
  if (agent === "pi") return env.PI_CODING_AGENT_SESSION_DIR;
  if (agent !== "claude-code" || env.CLAUDE_CONFIG_DIR) return undefined;
  // Some versions of Claude Code 1.0 kept their home here.
  const older = join(env.XDG_CONFIG_HOME || join(userHome(env), ".config"), "claude");
  return existsSync(older) ? older : undefined;
}

function sessionDirSetting(home: string): string | undefined {
  try {
    const { sessionDir } = JSON.parse(readFileSync(join(home, "settings.json"), "utf8"));
    return typeof sessionDir === "string" ? sessionDir : undefined;
  } catch {
    // pi too goes on without settings that it cannot read.
    return undefined;
  }
}
