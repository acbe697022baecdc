/** What the rest of the product may know of the engine's state. Each answer is a copy, or never changes. */
import type { Micros } from "../core/events.ts";
import type { Counters } from "./tree/scope.ts";
import type { Memory, Session } from "./tree/session.ts";
import { countersOf, runOf } from "./tree/shape.ts";

/** What a session takes along when it goes on elsewhere. Each only ever rises. */
export type SessionCounters = Pick<Memory, "lives" | "nextRunSeq" | "nextTurnSeq" | "clock">;

export interface SessionStatus extends SessionCounters {
  readonly isOpen: boolean;
  /** Set while a transcript is followed. */
  readonly readUpTo?: Micros;
  /** The time of an open session's latest hook or row. */
  readonly lastKnownAt: Micros;
}

export interface OpenTool {
  readonly counters?: Counters;
  /** These two are known once its start has been written. */
  readonly uuid?: string;
  readonly runUuid?: string;
  readonly markNames: readonly string[];
}

export function sessionStatusOf(known: Session | Memory): SessionStatus {
  const { lives, nextRunSeq, nextTurnSeq, clock } = known;
  const open = "runs" in known ? known : undefined;
  const { readUpTo, lastKnownAt = 0 } = open ?? {};
  return { lives, nextRunSeq, nextTurnSeq, clock, isOpen: open !== undefined, readUpTo, lastKnownAt };
}

export function openToolOf({ tools }: Session, id: string | undefined): OpenTool | undefined {
  const tool = id === undefined ? [...tools.values()].at(-1) : tools.get(id);
  return (
    tool && {
      counters: countersOf(tool),
      uuid: tool.startEvent?.uuid,
      runUuid: runOf(tool)?.startEvent?.uuid,
      markNames: [...(tool.marks ?? []), ...(tool.waitingMarks ?? [])].map(({ name }) => name),
    }
  );
}
