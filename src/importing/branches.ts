/** Gathers a session's events into whole subtrees, one for each scope directly under the session. */
import type { Mark, ScopeEnd, ScopeEvent } from "../core/events.ts";

export interface Branch {
  readonly end: ScopeEnd;
  /** False if an earlier process wrote its start. */
  readonly hasStart: boolean;
  readonly marks: readonly Mark[];
  readonly children: readonly Branch[];
}

interface Growing {
  hasStart: boolean;
  readonly marks: Mark[];
  readonly children: Branch[];
}

export class Branches {
  readonly #open = new Map<string, Growing>();

  /** Gives a scope under the session when it ends, and at last the session itself, without those. */
  add(event: ScopeEvent): Branch | undefined {
    if (event.kind === "start") this.#at(event.uuid).hasStart = true;
    if (event.kind === "mark") this.#at(event.parentUuid).marks.push(event);
    if (event.kind !== "end") return undefined;
    const { uuid, parentUuid } = event.start;
    const branch = { ...this.#at(uuid), end: event };
    this.#open.delete(uuid);
    if (parentUuid === null || parentUuid === event.sessionUuid) return branch;
    this.#at(parentUuid).children.push(branch);
    return undefined;
  }

  #at(uuid: string): Growing {
    const scope = this.#open.get(uuid) ?? { hasStart: false, marks: [], children: [] };
    this.#open.set(uuid, scope);
    return scope;
  }
}

export const endsIn = ({ end, children }: Branch): ScopeEnd[] => [...children.flatMap(endsIn), end];
