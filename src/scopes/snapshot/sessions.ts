/** An open session as JSON. Its scopes are listed parents first, and named by their places in that list. */

import { RunTable } from "../tree/run-table.ts";
import type { Run, Scope } from "../tree/scope.ts";
import type { Session } from "../tree/session.ts";
import { sessionFrom } from "../tree/session-store.ts";
import { attach, scopesOf } from "../tree/shape.ts";
import { SpawnTable } from "../tree/spawn-table.ts";
import { MEMORY, PROGRESS, SCOPE, SPAWN } from "./format.ts";

type Table = [key: string, place: number][];

interface StoredSession {
  memory: unknown;
  scopes: { parent?: number }[];
  runs: number[];
  awaitingRows: number[];
  unannounced?: number[];
  tools: Table;
  calls: Table;
  subagents: Table;
  spawns: unknown[];
}

export function saveSession(session: Session): StoredSession {
  const scopes = scopesOf(session);
  const places = new Map<Scope | undefined, number>(scopes.map((scope, place) => [scope, place]));
  const placesOf = (some: Iterable<Scope> = []): number[] =>
    [...some].flatMap((scope) => places.get(scope) ?? []);
  const table = (map: ReadonlyMap<string, Scope>): Table =>
    [...map].flatMap(([key, scope]) => (places.has(scope) ? [[key, places.get(scope) as number]] : []));
  return {
    memory: MEMORY.save(session),
    ...(PROGRESS.save(session) as object),
    scopes: scopes.map((scope) => ({ ...(SCOPE.save(scope) as object), parent: places.get(scope.parent) })),
    runs: placesOf(session.runs.all()),
    awaitingRows: placesOf(session.awaitingRows),
    unannounced: placesOf(session.unannounced),
    tools: table(session.tools),
    calls: table(session.calls),
    subagents: table(session.subagents),
    spawns: [...session.spawns.values()].map(SPAWN.save),
  };
}

export function loadSession(saved: unknown): Session {
  const stored = saved as StoredSession;
  const scopes = stored.scopes.map(SCOPE.load);
  const at = <Kind extends Scope>(place: number): Kind => scopes[place] as Kind;
  for (const [place, { parent }] of stored.scopes.entries())
    if (parent !== undefined) attach(at(place), at(parent));
  const table = <Kind extends Scope>(entries: Table): Map<string, Kind> =>
    new Map(entries.map(([key, place]) => [key, at<Kind>(place)]));
  return Object.assign(sessionFrom(MEMORY.load(stored.memory)), PROGRESS.load(stored), {
    root: scopes[0],
    held: scopes.length,
    runs: new RunTable(stored.runs.map(at<Run>)),
    awaitingRows: new Set(stored.awaitingRows.map(at)),
    unannounced: new Set(stored.unannounced?.map(at)),
    tools: table(stored.tools),
    calls: table(stored.calls),
    subagents: table(stored.subagents),
    spawns: new SpawnTable(stored.spawns.map(SPAWN.load)),
  });
}
