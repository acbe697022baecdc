import { Groups } from "./groups.ts";
import type { Counters } from "./scope.ts";

/** A tool call that may have started a subagent. */
export interface Spawn {
  readonly toolId: string;
  readonly counters: Counters;
  /** The subagent that made the call, if not the main thread. */
  readonly caller?: string;
  background: boolean;
  returned: boolean;
  subagentId?: string;
  /** The agent itself named the subagent. */
  exact: boolean;
}

/** A session's calls that start subagents, by call id and by the subagent that each is taken to have started. */
export class SpawnTable {
  readonly #byCall = new Map<string, Spawn>();
  readonly #bySubagent = new Map<string | undefined, Spawn>();
  readonly #byRun = new Groups<number | undefined, string>();
  /** In the order of the calls. A call that loses its subagent would come last, so then this is made anew. */
  #unclaimed: Set<Spawn> | undefined;

  constructor(spawns: Iterable<Spawn> = []) {
    for (const spawn of spawns) this.add(spawn);
  }

  get(toolId: string): Spawn | undefined {
    return this.#byCall.get(toolId);
  }

  claimOf(subagentId: string | undefined): Spawn | undefined {
    return this.#bySubagent.get(subagentId);
  }

  values(): Iterable<Spawn> {
    return this.#byCall.values();
  }

  unclaimed(): ReadonlySet<Spawn> {
    this.#unclaimed ??= new Set([...this.values()].filter((spawn) => spawn.subagentId === undefined));
    return this.#unclaimed;
  }

  /** A call that is already known stays as it is. */
  add(spawn: Spawn): void {
    if (this.#byCall.has(spawn.toolId)) return;
    this.#byCall.set(spawn.toolId, spawn);
    this.#byRun.add(spawn.counters.run_seq, spawn.toolId);
    if (spawn.subagentId === undefined) this.#unclaimed?.add(spawn);
    else this.#bySubagent.set(spawn.subagentId, spawn);
  }

  /** Gives `spawn` this subagent. A call that had it gets the one that `spawn` had, if any. */
  claim(spawn: Spawn, subagentId: string): void {
    const rival = this.claimOf(subagentId);
    if (rival === spawn) return;
    this.#unindex(spawn);
    if (rival) {
      rival.subagentId = spawn.subagentId;
      if (rival.subagentId === undefined) this.#unclaimed = undefined;
      else this.#bySubagent.set(rival.subagentId, rival);
    }
    spawn.subagentId = subagentId;
    this.#bySubagent.set(subagentId, spawn);
  }

  delete(toolId: string): void {
    const spawn = this.get(toolId);
    if (!spawn) return;
    this.#unindex(spawn);
    this.#byCall.delete(toolId);
    this.#byRun.delete(spawn.counters.run_seq, toolId);
  }

  deleteOfRun(runSeq: number | undefined): void {
    for (const toolId of this.#byRun.of(runSeq)) this.delete(toolId);
  }

  #unindex(spawn: Spawn): void {
    this.#bySubagent.delete(spawn.subagentId);
    this.#unclaimed?.delete(spawn);
  }
}
