/** Finds the sessions in agents' homes, looking only at the two ends of each file. */
import { basename, resolve, sep } from "node:path";
import { type Diagnostic, messageOf, type Report } from "../core/diagnostics.ts";
import type { Micros } from "../core/events.ts";
import type { FileIdentity } from "./format.ts";
import { agentOfRows } from "./formats.ts";
import { type Glance, glance } from "./glance.ts";
import { type HomeDirectory, realPathOf, statOf, storedPath } from "./home-directory.ts";

export interface PastSession {
  readonly agent: string;
  readonly sessionId: string;
  /** The main file first. */
  readonly paths: string[];
  cwd?: string;
  bytes: number;
  firstAt: Micros;
  lastAt: Micros;
}

export interface SessionFilter {
  /** Keeps the sessions that were active at or after this time, whole. */
  readonly since?: Micros;
  /** Keeps the sessions that began in this directory or below it. */
  readonly project?: string;
}

export interface SessionFile extends Omit<Glance, "firstRows"> {
  readonly path: string;
  readonly identity: FileIdentity;
}

function isInside(directory: string | undefined, project: string): boolean {
  return directory !== undefined && `${directory}${sep}`.startsWith(resolve(project).replace(/[\\/]?$/, sep));
}

export function passes({ lastAt, cwd }: PastSession, { since = 0, project }: SessionFilter): boolean {
  return lastAt >= since && (project === undefined || isInside(cwd, project));
}

/** Looks at a file that should be of this agent. One that is neither a session's nor known to be none is reported. */
export function sessionFile(
  home: HomeDirectory,
  path: string,
  { agent, isStray, report }: { agent: string; isStray: boolean; report: Report },
): SessionFile | undefined {
  // Several agents may be looking through one folder.
  const isNamedAsOurs = !isStray && home.format.idInName(basename(path)) !== undefined;
  let seen: Glance;
  try {
    seen = glance(home, path);
  } catch (error) {
    // Its session is still known by its name, and is told of the gap when it is read.
    const identity = isStray ? undefined : home.format.identify(path, []);
    if (identity) return { path, identity, bytes: 0 };
    const message = `${storedPath(path)} was skipped: ${messageOf(error)}.`;
    if (isNamedAsOurs) report({ code: "transcript_unavailable", message });
    return undefined;
  }
  const { firstRows, ...extent } = seen;
  const shape = agentOfRows(firstRows);
  // Claude Code makes files that stay empty, or hold only summaries of other sessions.
  const isBookkeeping =
    shape === "claude-code" && !firstRows.some((row) => row.message ?? row.cwd ?? row.attachment);
  if (seen.bytes === 0 || isBookkeeping || (isStray && shape !== agent)) return undefined;
  const identity = home.format.identify(path, firstRows);
  if (identity) return { path, identity, ...extent };
  if (shape === undefined && isNamedAsOurs) report(yieldsNothing(path));
  return undefined;
}

export function yieldsNothing(path: string): Diagnostic {
  const message = `${storedPath(path)} yields nothing: no prompt or model call of its own was found in it.`;
  return { code: "transcript_empty", message };
}

/** One file may be reached by two links, or have a copy in a second home or folder. The longer copy is the later. */
function withoutCopies(files: readonly SessionFile[]): SessionFile[] {
  const byRealPath = new Map<string, SessionFile>();
  for (const file of files) {
    const real = realPathOf(storedPath(file.path)) ?? file.path;
    // A link may have any name, and Claude Code's sessions are known by theirs.
    if (!byRealPath.has(real) || basename(real) === basename(file.path)) byRealPath.set(real, file);
  }
  const byName = new Map<string, SessionFile>();
  for (const file of byRealPath.values()) {
    const key = `${file.identity.sessionId}/${basename(file.path)}/${file.firstAt}`;
    if (file.bytes > (byName.get(key)?.bytes ?? -1)) byName.set(key, file);
  }
  return [...byName.values()];
}

export function filesOf(agent: string, home: HomeDirectory, report: Report): SessionFile[] {
  for (const folder of home.unreadableFolders())
    report({ code: "transcript_unavailable", message: `${folder} was skipped: it cannot be opened.` });
  const files = home.allFiles().flatMap(({ path, isStray }) => {
    const file = sessionFile(home, path, { agent, isStray, report });
    return file ? [file, ...(isStray ? relatedFiles(agent, home, file, report) : [])] : [];
  });
  return files.sort((a, b) => (a.path < b.path ? -1 : 1));
}

export function relatedFiles(
  agent: string,
  home: HomeDirectory,
  main: SessionFile,
  report: Report,
): SessionFile[] {
  return (home.format.relatedFiles?.(main.path) ?? []).flatMap(
    (path) => sessionFile(home, path, { agent, isStray: false, report }) ?? [],
  );
}

export function sessionsOf(agent: string, files: readonly SessionFile[]): PastSession[] {
  const sessions = new Map<string, PastSession>();
  // Older Codex names only a subagent's parent.
  const parents = new Map(files.map(({ identity }) => [identity.threadId, identity.sessionId]));
  for (const { path, identity, bytes, firstAt, lastAt } of withoutCopies(files)) {
    const { isMain, cwd } = identity;
    const lineage = new Set([identity.sessionId]);
    for (const id of lineage) lineage.add(parents.get(id) ?? id);
    const sessionId = [...lineage].at(-1) as string;
    const modified = (statOf(storedPath(path))?.mtimeMs ?? 0) * 1000;
    const session = sessions.get(sessionId) ?? {
      agent,
      sessionId,
      paths: [],
      bytes: 0,
      firstAt: Number.POSITIVE_INFINITY,
      lastAt: 0,
    };
    sessions.set(sessionId, session);
    if (isMain) session.paths.unshift(path);
    else session.paths.push(path);
    session.cwd = isMain ? (cwd ?? session.cwd) : (session.cwd ?? cwd);
    session.bytes += bytes;
    session.firstAt = Math.min(session.firstAt, firstAt ?? modified);
    session.lastAt = Math.max(session.lastAt, lastAt ?? modified);
  }
  return [...sessions.values()];
}

/** Oldest first. A fork begins with its source's rows and ends later, so the source comes before it. */
export const byAge = (a: PastSession, b: PastSession): number => a.firstAt - b.firstAt || a.lastAt - b.lastAt;

export function findPastSessions(homes: ReadonlyMap<string, HomeDirectory>, report: Report): PastSession[] {
  return [...homes].flatMap(([agent, home]) => sessionsOf(agent, filesOf(agent, home, report))).sort(byAge);
}
