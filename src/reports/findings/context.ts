/** How the context grew, where it was compacted, and where the cache was lost. */
import type { ScopeRow } from "../../store/rows.ts";
import { groupsOf, isInferred, millis, pairsOf, refOf, type ScopeRef } from "./scopes.ts";

/** Providers cache in blocks, so a smaller shortfall is only rounding. */
const LEAST_LOSS = 1024;

/** The input of one model call of the main thread. */
export interface ContextSize {
  readonly scope: ScopeRef;
  readonly tokens: number;
}

export interface Compaction {
  /** The model call that made the summary or, if that was not recorded, the scope in which it was made. */
  readonly scope: ScopeRef;
  /** The inputs of the thread's calls on either side. */
  readonly tokens_before?: number;
  readonly tokens_after?: number;
  /** The first call after it. */
  readonly next?: ScopeRef;
  readonly cost_usd?: number;
}

export interface CacheLoss {
  readonly scope: ScopeRef;
  /** What the call before it had in the cache, and this one did not read from there. */
  readonly lost_tokens: number;
  /** The time since that call ended. */
  readonly idle_ms: number;
  /** That call's model, if it was another. */
  readonly previous_model?: string;
  /** Of the whole call. */
  readonly cost_usd?: number;
}

export interface ContextFindings {
  readonly context: ContextSize[];
  readonly compactions: Compaction[];
  readonly cache_losses: CacheLoss[];
}

/** A thread's call that sent the conversation, and whose own input is known. */
const isMeasured = (row: ScopeRow): boolean =>
  row.role === "llm" &&
  row.purpose === undefined &&
  Boolean(row.input_tokens) &&
  !isInferred(row, "sum_of_calls") &&
  !isInferred(row, "usage_apportioned");

const inputOf = (call: ScopeRow): number => call.input_tokens ?? 0;

function compactionOf(scope: ScopeRow, before?: ScopeRow, after?: ScopeRow): Compaction {
  return {
    scope: refOf(scope),
    tokens_before: before?.input_tokens,
    tokens_after: after?.input_tokens,
    next: after && refOf(after),
    cost_usd: scope.cost_usd,
  };
}

/** `thread` holds all scopes of the main thread, or of one subagent. */
function compactionsOf(thread: readonly ScopeRow[]): Compaction[] {
  const calls = thread.filter(isMeasured);
  const found = thread
    .filter(({ purpose, outcome }) => purpose === "compaction" && outcome === "ok")
    .map((call) => {
      const earlier = calls.findLastIndex(({ start_at }) => start_at <= call.start_at);
      return { at: call.start_at, ...compactionOf(call, calls[earlier], calls[earlier + 1]) };
    });
  // The store knows only which scope an unrecorded one lay in. It is taken to be the steepest fall there.
  const falls = pairsOf(calls)
    .filter(([before, after]) => inputOf(after) < inputOf(before))
    .filter(([, after]) => !found.some(({ next }) => next?.id === after.id))
    .sort((a, b) => inputOf(b[0]) - inputOf(b[1]) - (inputOf(a[0]) - inputOf(a[1])));
  const innermostFirst = thread.toReversed();
  for (const scope of innermostFirst)
    for (const _ of scope.history_missing?.match(/compaction/g) ?? []) {
      const index = falls.findIndex(
        ([before, after]) =>
          after.start_at >= scope.start_at && before.start_at <= (scope.end_at ?? Number.POSITIVE_INFINITY),
      );
      const [before, after] = index === -1 ? [] : (falls.splice(index, 1)[0] ?? []);
      found.push({
        at: after?.start_at ?? scope.end_at ?? scope.start_at,
        ...compactionOf(scope, before, after),
      });
    }
  return found.sort((a, b) => a.at - b.at).map(({ at: _at, ...compaction }) => compaction);
}

function cacheLossOf([before, call]: [ScopeRow, ScopeRow]): CacheLoss[] {
  // A context that has halved was cleared or rewound, so most of it was not there to be read.
  if (call.cache_read_tokens === undefined || inputOf(call) < inputOf(before) / 2) return [];
  const cached = (before.cache_read_tokens ?? 0) + (before.cache_write_tokens ?? 0);
  const lost = Math.min(cached, inputOf(call)) - call.cache_read_tokens;
  if (lost < Math.max(LEAST_LOSS, cached / 10)) return [];
  return [
    {
      scope: refOf(call),
      lost_tokens: lost,
      idle_ms: millis(Math.max(0, call.start_at - (before.end_at ?? before.start_at))),
      previous_model: before.name === call.name ? undefined : before.name,
      cost_usd: call.cost_usd,
    },
  ];
}

export function contextFindings(rows: readonly ScopeRow[]): ContextFindings {
  const threads = groupsOf(rows, ({ subagent_id }) => subagent_id ?? "");
  const compactions = threads.flatMap(compactionsOf);
  const compacted = new Set(compactions.map(({ next }) => next?.id));
  return {
    context: rows
      .filter((row) => isMeasured(row) && row.subagent_id === undefined)
      .map((call) => ({ scope: refOf(call), tokens: inputOf(call) })),
    compactions,
    cache_losses: threads
      .flatMap((thread) => pairsOf(thread.filter(isMeasured)))
      .filter(([, call]) => !compacted.has(call.id))
      .flatMap(cacheLossOf)
      .sort((a, b) => b.lost_tokens - a.lost_tokens),
  };
}
