import { uuidOf } from "../../scopes/index.ts";
import { UUID } from "./own-lines.ts";
import type { Part } from "./parts.ts";

/**
 * Gives parts, which are in order of time, ids that a collector takes. Returns the ids of the scopes.
 * An id such as `agent-1` is used again by each of a producer's runs, so it means the scope that last began under it.
 */
export function withOurIds(parts: readonly Part[]): Set<string> {
  const halves = new Set<string>();
  const uses = new Map<string, { at: number; uuid: string; hasEnded?: boolean }[]>();
  const scopes = new Set<string>();

  function begin({ uuid: given, at, name }: Part): void {
    const earlier = uses.get(given) ?? [];
    const lower = given.toLowerCase();
    const isUuid = UUID.test(lower);
    if (earlier.length > 0 && (isUuid || earlier.at(-1)?.at === at)) return;
    const uuid = isUuid && !halves.has(lower.slice(19)) ? lower : uuidOf(JSON.stringify([given, at, name]));
    halves.add(uuid.slice(19));
    scopes.add(uuid);
    earlier.push({ at, uuid });
    uses.set(given, earlier);
  }

  /** Time only moves on, so a use that has been overtaken is dropped. An end in the same instant is still its own. */
  function find(given: string, at: number, isItsEnd = false): string {
    const known = uses.get(given) ?? [];
    const until = isItsEnd && !known.at(-1)?.hasEnded ? at - 1 : at;
    while ((known.at(-2)?.at ?? Number.POSITIVE_INFINITY) <= until) known.pop();
    const use = known.at(-1);
    if (use && isItsEnd) use.hasEnded = true;
    return use?.uuid ?? uuidOf(given);
  }

  for (const part of parts) if (part.side === "start") begin(part);
  for (const part of parts) if (part.side === "end" && !uses.has(part.uuid)) begin(part);
  for (const known of uses.values()) known.reverse();
  for (const part of parts) {
    const { side, uuid, parentUuid, at, name } = part;
    part.uuid = side === "mark" ? uuidOf(JSON.stringify([uuid, at, name])) : find(uuid, at, side === "end");
    part.parentUuid = parentUuid && find(parentUuid, side === "end" ? at - 1 : at);
  }
  return scopes;
}
