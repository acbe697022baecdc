/** Finds the sessions of files that were named, and not found in a home. */
import { basename, dirname, resolve, sep } from "node:path";
import type { Report } from "../core/diagnostics.ts";
import { agentOfRows, FORMATS, openHomes } from "./formats.ts";
import { glance } from "./glance.ts";
import { HomeDirectory, plainPath } from "./home-directory.ts";
import type { AgentHomes, AgentName } from "./homes.ts";
import {
  byAge,
  filesOf,
  type PastSession,
  relatedFiles,
  sessionFile,
  sessionsOf,
  yieldsNothing,
} from "./past-sessions.ts";

/** Whose session file this is, by its first rows. A file that cannot be read is nobody's. */
export function agentOfFile(path: string): AgentName | undefined {
  try {
    const anywhere = new HomeDirectory([], FORMATS["claude-code"], false);
    return agentOfRows(glance(anywhere, plainPath(path)).firstRows);
  } catch {
    return undefined;
  }
}

/** The home that a file lies in, or else its own folder. Subagents and the sources of forks are looked for there. */
function homeAround(agent: AgentName, path: string): string {
  const parts = dirname(path).split(sep);
  const folder = parts.findLastIndex((part) => FORMATS[agent].folders.includes(part));
  // Anyone may have a folder called `projects`, so only one at an agent's own depth is taken for a home's.
  const depth = { pi: 2, codex: basename(dirname(path)) === "archived_sessions" ? 1 : 4, "claude-code": 2 }[
    agent
  ];
  return folder > 0 && parts.length - folder === depth
    ? parts.slice(0, folder).join(sep) || sep
    : dirname(path);
}

/** The files' sessions, each with its subagents' files, and the homes in which to read them. */
export function findGivenSessions(
  given: readonly string[],
  report: Report,
): { homes: AgentHomes; sessions: PastSession[] } {
  const paths = new Map<AgentName, string[]>();
  for (const path of new Set(given.map((name) => resolve(plainPath(name))))) {
    const agent = agentOfFile(path);
    if (agent) paths.set(agent, [...(paths.get(agent) ?? []), path]);
    else report(yieldsNothing(path));
  }
  const homes: AgentHomes = {};
  for (const [agent, own] of paths) homes[agent] = [...new Set(own.map((path) => homeAround(agent, path)))];

  const sessions = [...openHomes(homes)].flatMap(([agent, home]) => {
    const own = paths.get(agent as AgentName) ?? [];
    const files = own.flatMap((path) => {
      const file = sessionFile(home, path, { agent, isStray: false, report });
      if (!file) report(yieldsNothing(path));
      return file ? [file, ...relatedFiles(agent, home, file, report)] : [];
    });
    const mains = new Set(files.filter(({ identity }) => identity.isMain).map(({ path }) => path));
    // Faults in the files around them are not this import's.
    const around = home.format.subagentFile ? filesOf(agent, home, () => {}) : [];
    const subagents = around.filter(({ identity }) => !identity.isMain);
    const wanted = new Set(
      sessionsOf(agent, [...files, ...subagents]).flatMap((session) =>
        session.paths.some((path) => mains.has(path)) ? session.paths : [],
      ),
    );
    return sessionsOf(agent, [...files, ...subagents.filter(({ path }) => wanted.has(path))]);
  });
  return { homes, sessions: sessions.sort(byAge) };
}
