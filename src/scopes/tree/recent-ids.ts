import { LIMITS } from "./limits.ts";
import type { Counters } from "./scope.ts";

/** What is remembered of a scope once it is written. */
export interface Memo {
  /** The agent reported its end, so another is a repeat rather than late news. */
  readonly reported: boolean;
  readonly counters?: Counters;
  /** A stopped run that only silence closed. */
  readonly resumable?: boolean;
  /** For a tool that was left open: which of the session's lives left it. */
  readonly life?: number;
  /** A model call whose end no hook had reported. */
  readonly unhooked?: boolean;
  /** A model call that the transcript had reported. */
  readonly recorded?: boolean;
}

export const REPORTED: Memo = { reported: true };
export const UNREPORTED: Memo = { reported: false };

/** Two generations: when the newer is full the older is forgotten, which costs nothing per id. */
export interface RecentIds {
  newer: Map<string, Memo>;
  older: Map<string, Memo> | undefined;
  generation: number;
}

export function noRecentIds(): RecentIds {
  return { newer: new Map(), older: undefined, generation: 0 };
}

export function recall(ids: RecentIds, kind: string, id: string): Memo | undefined {
  const key = `${kind}:${id}`;
  return ids.newer.get(key) ?? ids.older?.get(key);
}

export function remember(ids: RecentIds, kind: string, id: string, memo: Memo): void {
  if (ids.newer.size >= LIMITS.recentIds) {
    ids.older = ids.newer;
    ids.newer = new Map();
    ids.generation++;
  }
  ids.newer.set(`${kind}:${id}`, memo);
}

export function hasForgotten(ids: RecentIds): boolean {
  return ids.generation > 1;
}

export function forgetKind(ids: RecentIds, kind: string): void {
  for (const generation of [ids.newer, ids.older]) {
    for (const key of generation?.keys() ?? []) if (key.startsWith(`${kind}:`)) generation?.delete(key);
  }
}

export function countIds(ids: RecentIds): number {
  return ids.newer.size + (ids.older?.size ?? 0);
}
