/** Finds the sessions in agents' homes, looking only at the two ends of each file. */
import { readSync } from "node:fs";
import { basename, resolve, sep } from "node:path";
import { messageOf, type Report } from "../core/diagnostics.ts";
import type { Micros } from "../core/events.ts";
import { isObject } from "../core/json.ts";
import { parseTime } from "../core/time.ts";
import type { FileIdentity, Row } from "./format.ts";
import { type HomeDirectory, statOf } from "./home-directory.ts";
import { parseRow } from "./transcript-file.ts";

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

interface Glance {
  identity: FileIdentity | undefined;
  bytes: number;
  firstAt: Micros | undefined;
  lastAt: Micros | undefined;
}

const FIRST_WINDOW = 8 * 1024;
/** After each of this many rows, it is worth asking whether the rest need be parsed. */
const USUAL_HEAD_ROWS = 16;
const LAST_WINDOW = 32 * 1024 * 1024;

/** The whole lines at one end of a file, in windows that grow, since one row can be very long. */
function* windowsAt(file: number, size: number, end: "head" | "tail"): Generator<string[]> {
  for (let window = FIRST_WINDOW; ; window *= 8) {
    const buffer = Buffer.allocUnsafe(Math.min(window, size));
    const length = readSync(file, buffer, 0, buffer.length, end === "head" ? 0 : size - buffer.length);
    const lines = buffer.toString("utf8", 0, length).split("\n");
    if (length < size) lines.splice(end === "head" ? -1 : 0, 1);
    yield lines;
    if (length >= size || window >= LAST_WINDOW) return;
  }
}

const timeOf = (row: Row): Micros | undefined => parseTime(row.timestamp);

/** Enough rows to tell whose file it is and when it began. */
function firstRows(file: number, size: number, tellAll: (rows: Row[]) => boolean): Row[] {
  let rows: Row[] = [];
  for (const lines of windowsAt(file, size, "head")) {
    rows = [];
    for (const line of lines) {
      const row = parseRow(line);
      if (!isObject(row)) continue;
      rows.push(row);
      if (rows.length <= USUAL_HEAD_ROWS && tellAll(rows)) return rows;
    }
    if (rows.some((row) => (row.cwd ?? row.payload ?? row.message) !== undefined)) break;
  }
  return rows;
}

function lastTime(file: number, size: number): Micros | undefined {
  for (const lines of windowsAt(file, size, "tail")) {
    for (const line of lines.reverse()) {
      const row = parseRow(line);
      const at = isObject(row) ? timeOf(row) : undefined;
      if (at) return at;
    }
  }
  return undefined;
}

function glance(home: HomeDirectory, path: string): Glance {
  return home.withFile(path, (file, bytes) => {
    const head = firstRows(
      file,
      bytes,
      (rows) => Boolean(home.format.identify(path, rows)?.cwd) && rows.some(timeOf),
    );
    return {
      identity: home.format.identify(path, head),
      bytes,
      firstAt: head.map(timeOf).find(Boolean),
      lastAt: lastTime(file, bytes),
    };
  });
}

function isInside(directory: string | undefined, project: string): boolean {
  return directory !== undefined && `${directory}${sep}`.startsWith(resolve(project).replace(/[\\/]?$/, sep));
}

export function passes({ lastAt, cwd }: PastSession, { since = 0, project }: SessionFilter): boolean {
  return lastAt >= since && (project === undefined || isInside(cwd, project));
}

function sessionsOf(agent: string, home: HomeDirectory, report: Report): PastSession[] {
  const sessions = new Map<string, PastSession>();
  // Older Codex names only a subagent's parent. Its files sort by time, so the parent has been seen.
  const sessionOfThread = new Map<string, string>();
  for (const path of home.allFiles().sort()) {
    try {
      const { identity, bytes, firstAt, lastAt } = glance(home, path);
      if (!identity) continue;
      const { isMain, cwd, threadId } = identity;
      const sessionId = sessionOfThread.get(identity.sessionId) ?? identity.sessionId;
      if (threadId) sessionOfThread.set(threadId, sessionId);
      const modified = (statOf(path)?.mtimeMs ?? 0) * 1000;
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
    } catch (error) {
      report({
        code: "transcript_unavailable",
        message: `${basename(path)} was skipped: ${messageOf(error)}.`,
      });
    }
  }
  return [...sessions.values()];
}

/** Oldest first. A fork begins with its source's rows and ends later, so the source comes before it. */
export function findPastSessions(homes: ReadonlyMap<string, HomeDirectory>, report: Report): PastSession[] {
  return [...homes]
    .flatMap(([agent, home]) => sessionsOf(agent, home, report))
    .sort((a, b) => a.firstAt - b.firstAt || a.lastAt - b.lastAt);
}
