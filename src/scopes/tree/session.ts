import type { Report } from "../../core/diagnostics.ts";
import type { Attributes, Micros, PricedCall, Role, ScopeEvent, TraceParent } from "../../core/events.ts";
import type { Observation, RunLink, SessionRef } from "../../core/signals.ts";
import type { RecentIds } from "./recent-ids.ts";
import type { RunTable } from "./run-table.ts";
import type { Counters, Llm, Scope, ScopeOf, Subagent, Tool } from "./scope.ts";
import type { SpawnTable } from "./spawn-table.ts";

/** What the engine keeps of one session, and what applying an observation to it needs. */
/** A tool call that is not known to have run to its end. */
export interface LooseCommand {
  readonly runSeq: number;
  readonly id?: string;
  readonly tool: string;
  readonly command?: string;
  readonly state: "open" | "background" | "unknown" | "interrupted";
  readonly task?: string;
}

/** What written scopes left in doubt. It is replaced, never changed, so snapshots may share it. */
export interface LooseEnds {
  readonly commands?: readonly LooseCommand[];
  /** The latest run of which a command had to be forgotten. */
  readonly forgottenUpTo?: number;
  /** Runs that we closed while the agent was still at work. */
  readonly cutRuns?: readonly number[];
}

/** All that outlives a session's scope. */
export interface Memory extends SessionRef {
  /** How many session scopes this id has had. */
  lives: number;
  nextRunSeq: number;
  nextTurnSeq: number;
  lastCounters: Counters | undefined;
  /** Hook times are made to rise, so that equal or falling ones keep their order. */
  clock: Micros;
  /** The agent reported the end of the latest session scope. */
  ended: boolean;
  attributes: Attributes | undefined;
  recent: RecentIds;
  /** Model calls of which a transcript has told only what it had so far, and so will tell again. */
  partialCalls?: Set<string>;
  looseEnds?: LooseEnds;
  nextRunLink?: RunLink["link"];
}

export interface Session extends Memory {
  root: ScopeOf<"session"> | undefined;
  /** On the clock that measures silence. */
  heardAt: Micros;
  /** Numbers the scopes that have no id of their own. */
  serial: number;
  held: number;
  /** What all its uuids are hashed with, once that has been spelled out. */
  idPrefix: string | undefined;
  /** Set while a transcript is followed. */
  readUpTo: Micros | undefined;
  /** The children of the root in which an end waits for the transcript to be read further. */
  awaitingRows: Set<Scope> | undefined;
  /** Scopes whose starts wait for the transcript to be read further. */
  unannounced: Set<Scope> | undefined;
  /** The time of its latest hook or row. */
  lastKnownAt: Micros;
  lastHook: Observation | undefined;
  runs: RunTable;
  tools: Map<string, Tool>;
  /** By request id, by response id, and by thread for the call that is paired by order. */
  calls: Map<string, Llm>;
  subagents: Map<string, Subagent>;
  spawns: SpawnTable;
}

export interface Counts {
  repeats: number;
  marks: number;
  scopes: Record<Role, number>;
  openScopes: number;
}

/** The engine's settings and its only ways out. None may throw. */
export interface Effects {
  readonly emit: (event: ScopeEvent) => void;
  readonly report: Report;
  readonly price: (call: PricedCall) => number | undefined;
  readonly idSalt: string;
  /** Gives the ids of 0.1.0, which were all by place, so that its journals replay to what it exported. */
  readonly idsByPlace?: boolean;
  /** What every session starts with. */
  readonly attributes?: Attributes;
  readonly counts: Counts;
}

/** Hooks tell of things as they happen. A record is anything else: a transcript's row, the wire, or our own doing. */
export type Source = "hook" | "record";

/** One observation being applied to its session. */
export interface Step {
  readonly session: Session;
  readonly effects: Effects;
  readonly observation: Omit<Observation, "source">;
  readonly source: Source;
  readonly at: Micros;
  /** When the observed activity began. Parents that had to be inferred start here. */
  readonly since: Micros;
  readonly traceParent?: TraceParent;
}
