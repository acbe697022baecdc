/** Tells whether a new page may take an earlier one's place, from the sessions that each holds. */
import { createReadStream } from "node:fs";
import type { Micros } from "../core/events.ts";
import { parseJson } from "../core/json.ts";
import { readLines } from "../core/lines.ts";
import type { SessionRef } from "../core/signals.ts";
import { sessionKey } from "../core/signals.ts";
import { type ScopeRow, splitRows } from "../exporters/page/rows.ts";

/** All the lives of one session id. */
interface Extent {
  readonly start: Micros;
  readonly end: Micros;
  readonly scopes: number;
}

const SESSION_ROW = /^\d+ \{"id":0,/;

async function sessionsIn(path: string): Promise<Map<string, Extent>> {
  const sessions = new Map<string, Extent>();
  function add(_: number, json: string): void {
    const row = parseJson(json) as ScopeRow | undefined;
    if (!row?.session) return;
    const { agent, id: sessionId, tenant, scopes } = row.session;
    const key = sessionKey({ agent, sessionId, tenant });
    const known = sessions.get(key) ?? { start: row.at, end: row.at, scopes: 0 };
    sessions.set(key, {
      start: Math.min(known.start, row.at),
      end: Math.max(known.end, row.at + row.duration),
      scopes: known.scopes + scopes,
    });
  }
  for await (const lines of readLines(createReadStream(path))) {
    for (const line of lines) if (line && SESSION_ROW.test(line)) splitRows(line, add);
  }
  return sessions;
}

/** A session may have grown, or been moved whole by `--shift-to-now`. One that starts later has lost its head. */
function covers(now: Extent, earlier: Extent): boolean {
  const isShifted = now.end - now.start === earlier.end - earlier.start;
  return now.scopes >= earlier.scopes && (now.start <= earlier.start || isShifted);
}

/** `found` are the sessions whose files still exist, though a filter may have kept them from the new page. */
export async function losesNothing(
  earlier: string,
  next: string,
  found: readonly SessionRef[],
): Promise<boolean> {
  const [before, after] = await Promise.all([sessionsIn(earlier), sessionsIn(next)]);
  const onDisk = new Set(found.map(sessionKey));
  return [...before].every(([key, extent]) => {
    const now = after.get(key);
    return now ? covers(now, extent) : onDisk.has(key);
  });
}
