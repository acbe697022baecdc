import { claudeCodeFormat } from "./claude-code.ts";
import { codexFormat } from "./codex.ts";
import type { TranscriptFormat } from "./format.ts";
import { HomeDirectory } from "./home-directory.ts";
import { AGENT_NAMES, type AgentHomes, type AgentName } from "./homes.ts";
import { piFormat } from "./pi.ts";

const FORMATS: Record<AgentName, TranscriptFormat> = {
  pi: piFormat,
  codex: codexFormat,
  "claude-code": claudeCodeFormat,
};

export function openHomes(homes: AgentHomes): Map<string, HomeDirectory> {
  return new Map(
    AGENT_NAMES.flatMap((agent) => {
      const path = homes[agent];
      return path === undefined ? [] : [[agent, new HomeDirectory(path, FORMATS[agent])] as const];
    }),
  );
}
