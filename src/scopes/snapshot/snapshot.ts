/** The engine's whole state as JSON. Restoring it and going on gives the events that going on would have. */
import type { Micros } from "../../core/events.ts";
import type { SessionStore } from "../tree/session-store.ts";
import { FORMAT, MEMORY } from "./format.ts";
import { loadSession, saveSession } from "./sessions.ts";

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

/** Shares nothing with the engine, and drops what JSON would. */
const copy = <Value>(value: Value): Value => JSON.parse(JSON.stringify(value));

/** Small parts, to be restored in order. They share the engine's state, so store each at once. */
export function* partsOf({ open, closed, sweptAt, tenantsSweptAt }: SessionStore): Generator<Snapshot> {
  const empty = { format: FORMAT, sweptAt, open: [], closed: [] };
  yield { ...empty, tenantsSweptAt: [...tenantsSweptAt] };
  for (const memory of closed.values()) yield { ...empty, closed: [MEMORY.save(memory)] };
  for (const session of open.values()) yield { ...empty, open: [saveSession(session)] };
}

export function snapshotOf(store: SessionStore): Snapshot {
  const parts = Array.from(partsOf(store), copy);
  return {
    ...(parts[0] as Snapshot),
    open: parts.flatMap(({ open }) => open),
    closed: parts.flatMap(({ closed }) => closed),
  };
}

/** Gives the number of scopes that it has opened. */
export function restoreInto(store: SessionStore, snapshot: Snapshot): number {
  if (snapshot.format !== FORMAT || !Array.isArray(snapshot.open) || !Array.isArray(snapshot.closed)) {
    throw new TypeError(
      `This is not a snapshot of format ${FORMAT}, which is the one that this version reads.`,
    );
  }
  store.sweptAt = snapshot.sweptAt;
  for (const [tenant, at] of snapshot.tenantsSweptAt ?? []) store.tenantsSweptAt.set(tenant, at);
  for (const saved of snapshot.closed) store.retire(MEMORY.load(saved));
  const sessions = snapshot.open.map((saved) => loadSession(copy(saved)));
  for (const session of sessions) store.add(session);
  return sessions.reduce((sum, { held }) => sum + held, 0);
}
