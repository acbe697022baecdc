/** The engine's whole state as JSON. Restoring it and going on gives the events that going on would have. */
import type { Micros } from "../core/events.ts";
import type { ScopeEngine } from "./engine.ts";
import type { Memo } from "./recent-ids.ts";
import { RunTable } from "./run-table.ts";
import { memoryOf, sessionFrom } from "./session-store.ts";
import { SpawnTable } from "./spawn-table.ts";
import type { Memory, Scope, ScopeOf, Session, Spawn } from "./state.ts";
import { attach } from "./tree.ts";

const FORMAT = 1;

type SavedMemory = Omit<Memory, "recent" | "partialCalls"> & {
  partialCalls?: string[];
  recent: { newer: [string, Memo][]; older?: [string, Memo][]; generation: number };
};

/** Scopes are listed parents first, and named by their place in the list. */
type SavedScope = Omit<Scope, "parent" | "children" | "turns"> & { parent?: number };
type Table = [key: string, scope: number][];

interface SavedSession extends Pick<Session, "heardAt" | "serial" | "readUpTo" | "lastKnownAt" | "lastHook"> {
  memory: SavedMemory;
  scopes: SavedScope[];
  runs: number[];
  awaitingRows: number[];
  unannounced?: number[];
  tools: Table;
  calls: Table;
  subagents: Table;
  spawns: Spawn[];
}

/** Plain JSON. It holds the masked content of open scopes, so store it as you would a trace. */
export interface Snapshot {
  readonly format: number;
  readonly sweptAt: Micros;
  readonly tenantsSweptAt?: readonly (readonly [tenant: string, at: Micros])[];
  readonly open: readonly unknown[];
  readonly closed: readonly unknown[];
  /** How far transcripts have been read. */
  readonly followed?: readonly unknown[];
  readonly imported?: unknown;
}

function saveMemory(memory: Memory): SavedMemory {
  const { newer, older, generation } = memory.recent;
  return {
    ...memoryOf(memory),
    recent: { newer: [...newer], older: older && [...older], generation },
    partialCalls: memory.partialCalls && [...memory.partialCalls],
  };
}

function loadMemory(saved: SavedMemory): Memory {
  const { newer, older, generation } = saved.recent;
  return {
    ...saved,
    recent: { newer: new Map(newer), older: older && new Map(older), generation },
    partialCalls: saved.partialCalls && new Set(saved.partialCalls),
  };
}

function saveSession(session: Session): SavedSession {
  const places = new Map<Scope | undefined, number>();
  const scopes: SavedScope[] = [];
  const queue: Scope[] = session.root ? [session.root] : [];
  for (const scope of queue) {
    const { parent, children, turns: _, ...own } = scope;
    places.set(scope, scopes.length);
    scopes.push({ ...own, parent: places.get(parent) });
    for (const child of children ?? []) queue.push(child);
  }
  const table = (map: ReadonlyMap<string, Scope>): Table =>
    [...map].flatMap(([key, scope]) => (places.has(scope) ? [[key, places.get(scope) as number]] : []));
  const { heardAt, serial, readUpTo, lastKnownAt, lastHook } = session;
  return {
    memory: saveMemory(session),
    heardAt,
    serial,
    readUpTo,
    lastKnownAt,
    lastHook,
    scopes,
    runs: session.runs.all().map((run) => places.get(run) as number),
    awaitingRows: [...(session.awaitingRows ?? [])].flatMap((scope) => places.get(scope) ?? []),
    unannounced: [...(session.unannounced ?? [])].flatMap((scope) => places.get(scope) ?? []),
    tools: table(session.tools),
    calls: table(session.calls),
    subagents: table(session.subagents),
    spawns: [...session.spawns.values()],
  };
}

function loadSession(saved: SavedSession): Session {
  const scopes: Scope[] = [];
  for (const { parent, ...own } of saved.scopes) {
    const scope = { ...own, parent: undefined, children: undefined, turns: undefined } as Scope;
    const above = scopes[parent ?? -1];
    if (above) attach(scope, above);
    scopes.push(scope);
  }
  const table = <Kind extends Scope>(entries: Table): Map<string, Kind> =>
    new Map(entries.map(([key, place]) => [key, scopes[place] as Kind]));
  const { heardAt, serial, readUpTo, lastKnownAt, lastHook } = saved;
  return Object.assign(sessionFrom(loadMemory(saved.memory)), {
    root: scopes[0],
    heardAt,
    serial,
    readUpTo,
    lastKnownAt,
    lastHook,
    held: scopes.length,
    runs: new RunTable(saved.runs.map((place) => scopes[place] as ScopeOf<"run">)),
    awaitingRows: new Set(saved.awaitingRows.map((place) => scopes[place])),
    unannounced: new Set(saved.unannounced?.map((place) => scopes[place])),
    tools: table(saved.tools),
    calls: table(saved.calls),
    subagents: table(saved.subagents),
    spawns: new SpawnTable(saved.spawns),
  });
}

/** Shares nothing with the engine, and drops what JSON would. */
const copy = <Value>(value: Value): Value => JSON.parse(JSON.stringify(value));

export function takeSnapshot(engine: ScopeEngine): Snapshot {
  const { open, closed } = engine.sessions;
  return {
    format: FORMAT,
    sweptAt: engine.sweptAt,
    tenantsSweptAt: [...engine.tenantsSweptAt],
    open: [...open.values()].map((session) => copy(saveSession(session))),
    closed: [...closed.values()].map(saveMemory),
  };
}

/** The same in small parts, to be restored in order. They share the engine's state, so store each at once. */
export function* snapshotParts({ sessions, sweptAt, tenantsSweptAt }: ScopeEngine): Generator<Snapshot> {
  const empty = { format: FORMAT, sweptAt, open: [], closed: [] };
  yield { ...empty, tenantsSweptAt: [...tenantsSweptAt] };
  for (const memory of sessions.closed.values()) yield { ...empty, closed: [saveMemory(memory)] };
  for (const session of sessions.open.values()) yield { ...empty, open: [saveSession(session)] };
}

export function restoreSnapshot(engine: ScopeEngine, snapshot: Snapshot): void {
  if (snapshot.format !== FORMAT || !Array.isArray(snapshot.open) || !Array.isArray(snapshot.closed)) {
    throw new TypeError(
      `This is not a snapshot of format ${FORMAT}, which is the one that this version reads.`,
    );
  }
  engine.sweptAt = snapshot.sweptAt;
  for (const [tenant, at] of snapshot.tenantsSweptAt ?? []) engine.tenantsSweptAt.set(tenant, at);
  for (const saved of snapshot.closed) engine.sessions.retire(loadMemory(saved));
  for (const saved of snapshot.open) {
    const session = loadSession(copy(saved));
    engine.sessions.add(session);
    engine.effects.counts.openScopes += session.held;
  }
}
