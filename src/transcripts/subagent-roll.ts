import type { Observation } from "../core/signals.ts";

/** The subagent whose start this observation tells, if any. */
export function announcedBy({ subagentId, signals: [signal] }: Observation): string | undefined {
  if (signal?.type === "tool.end") return signal.spawned?.id;
  return signal?.type === "subagent.start" ? subagentId : undefined;
}

/** Finds the subagents that a session started, and of whose work none of its files tells. */
export class SubagentRoll {
  readonly #accountedFor = new Set<string>();

  /** Takes each observation as it is read. All of a session's files are begun before anything is passed on. */
  readonly note = ({ subagentId, signals }: Observation, path: string): void => {
    if (subagentId === undefined || this.#accountedFor.has(subagentId)) return;
    if (path.includes(subagentId) || signals.some(({ type }) => !type.startsWith("subagent.")))
      this.#accountedFor.add(subagentId);
  };

  /** Whether the observation is the first to start one of them. */
  findsMissing(observation: Observation): boolean {
    const id = announcedBy(observation);
    if (id === undefined || this.#accountedFor.has(id)) return false;
    this.#accountedFor.add(id);
    return true;
  }
}
