/** A session is a tree of scopes that may change until they are written. Written scopes leave it. */

import type { Billing } from "../core/billing.ts";
import type { Report } from "../core/diagnostics.ts";
import type {
  Attributes,
  JsonObject,
  Mark,
  Micros,
  Outcome,
  Role,
  ScopeEvent,
  ScopeStart,
  TraceParent,
  Usage,
} from "../core/events.ts";
import type { Ending, Observation, RunLink, SessionRef, WireEnd, WireStart } from "../core/signals.ts";
import type { Spend } from "../core/spend.ts";
import type { RecentIds } from "./recent-ids.ts";
import type { RunTable } from "./run-table.ts";
import type { SpawnTable } from "./spawn-table.ts";

export interface Counters {
  readonly run_seq: number;
  readonly attempt_index?: number;
  readonly turn_seq?: number;
}

export interface End extends Ending {
  /** Absent when the end is dated at the scope's last activity. */
  at?: Micros;
  /** When we learnt of it. The transcript must be read this far before it is written. */
  knownAt: Micros;
  hook?: string;
  /** Better news may come, so it waits for its parent's end. */
  provisional?: boolean;
}

export interface Totals {
  usage?: Usage;
  costUsd?: number;
  withoutUsage: number;
  withoutCost: number;
}

export interface WaitingMark {
  name: string;
  at: Micros;
  data: JsonObject | null;
  inferred?: string;
  reason?: string;
}

/** A model request that has not yet joined the tree. */
export interface WireRequest
  extends Omit<WireStart, "type">,
    Pick<Observation, "at" | "runKey" | "subagentId" | "subagentType"> {
  end?: WireEnd;
  endedAt?: Micros;
  /** When a scope first had to wait for its end. */
  awaitedSince?: Micros;
}

/** The facts of a role. Each is plain JSON, which keeps snapshots simple. */
export interface Facts {
  session: {
    /** The agent reported a start. */
    announced: boolean;
    hadRun: boolean;
    /** In the order of their starts. */
    requests?: WireRequest[];
    /** The agent's own figure for what it spent. */
    spent?: { costUsd: number; outputTokens: number };
    /** What subagents have spent that no tool's sum has included yet. */
    delegated?: Delegation[];
    /** For the latest tools' sums: the part that subagents hold, and the input tokens first reported. */
    toolSums?: { toolId: string; counted: Spend; reported: number }[];
  };
  run: {
    key?: string;
    /** The transcript's name for a run to which the hooks give none. */
    rowKey?: string;
    attempt: number;
    attemptOpen: boolean;
    /** The counters of its latest turn. */
    latest?: Counters;
    /** Its last turn ended with a stop that a hook may yet block. */
    stopped?: End;
    stops: number;
    /** When a hook last spoke of it. Absent if only the transcript has. */
    hookedUntil?: Micros;
    lastTurn?: { seq: number; outcome: Outcome };
    failedTools: number;
    supervisedBy?: string;
    /** Model calls by thread and purpose, to count retries. */
    lanes: Record<string, { failures: number; lastStart: Micros; lastFailure: Micros }>;
  };
  turn: { id?: string; tools: number; lastCallAt?: Micros; lastCallOutcome?: Outcome; replied?: boolean };
  subagent: {
    spawnedBy?: string;
    /** Nothing of it is written while its parent is in doubt. */
    unplaced: boolean;
    lastCallAt?: Micros;
  };
  tool: {
    id?: string;
    byUser?: boolean;
    scripted?: boolean;
    phase?: "checked" | "asking" | "ran";
    askedAt?: Micros;
    /** When it began to run, where the agent says how long it ran. */
    ranFrom?: Micros;
    exitCode?: number;
    rule?: string;
    /** The background task that carries its command on. `null` once that is over. */
    task?: string | null;
  };
  llm: {
    id?: string;
    model?: string;
    provider?: string;
    purpose?: string;
    responseId?: string;
    finishReason?: string;
    httpStatus?: number;
    firstTokenAt?: Micros;
    usage?: Usage;
    longCacheWriteTokens?: number;
    billing?: Billing;
    partialUsage?: boolean;
    costUsd?: number;
    hidesFailures?: boolean;
  };
}

export interface ScopeOf<R extends Role> {
  readonly role: R;
  readonly facts: Facts[R];
  /** Tells it from its siblings in its uuid. */
  identity: string;
  name: string;
  parent: Scope | undefined;
  /** Those not yet written. */
  children: Set<Scope> | undefined;
  /** The turns among them, which in a run can be few among many subagents. */
  turns: Set<Turn> | undefined;
  at: Micros;
  /** The latest time written inside it. */
  lastAt: Micros;
  hook: string | undefined;
  inferred: string | undefined;
  data: JsonObject | undefined;
  /** Absent where they are the parent's. */
  counters: Counters | undefined;
  subagentId: string | undefined;
  traceParent: TraceParent | undefined;
  /** A hook has spoken of it. */
  hooked: boolean;
  /** The transcript has reported its end. */
  recorded: boolean;
  start: ScopeStart | undefined;
  end: End | undefined;
  written: boolean;
  marks: Mark[] | undefined;
  markCount: number;
  waitingMarks: WaitingMark[] | undefined;
  totals: Totals | undefined;
}

export type Scope = { [R in Role]: ScopeOf<R> }[Role];
export type Run = ScopeOf<"run">;
export type Turn = ScopeOf<"turn">;
export type Subagent = ScopeOf<"subagent">;
export type Tool = ScopeOf<"tool">;
export type Llm = ScopeOf<"llm">;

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

export interface Delegation {
  readonly subagentId: string;
  readonly spawnedBy?: string;
  readonly spend: Spend;
}

export interface PricedCall {
  readonly model: string;
  readonly provider?: string;
  readonly usage: Usage;
  readonly longCacheWriteTokens?: number;
  readonly billing?: Billing;
  readonly at: Micros;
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
  /** What every session starts with. */
  readonly attributes?: Attributes;
  readonly counts: Counts;
}

/** One observation being applied to its session. */
export interface Step {
  readonly session: Session;
  readonly effects: Effects;
  readonly observation: Observation;
  readonly fromHook: boolean;
  readonly at: Micros;
  /** When the observed activity began. Parents that had to be inferred start here. */
  readonly since: Micros;
  readonly traceParent?: TraceParent;
}
