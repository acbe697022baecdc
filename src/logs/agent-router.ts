import { builtInAgents, detectAgent, sessionIdOf } from "../classification/agents.ts";
import type { LogRecord } from "./records.ts";

export interface RouterOptions {
  /** The agent of records whose envelope names none. With it, nothing is detected. */
  readonly agent?: string;
  /** Sessions whose agent an earlier reading found. */
  readonly known?: Iterable<[session: string, agent: string]>;
  readonly onRecord: (agent: string, record: LogRecord) => void;
  /** Gets the records of sessions that never showed their agent. */
  readonly onUndecided: (record: LogRecord) => void;
}

export const AGENT_NAMES: readonly string[] = builtInAgents.map((agent) => agent.name);

/** A session shows its agent within a few hooks or never, so these are far above real use. */
const MAX_HELD_BYTES = 32 * 2 ** 20;
const MAX_SESSIONS = 100_000;

/** Gives each record its session's agent. A session's records wait, in order, until one of them tells. */
export class AgentRouter {
  readonly #options: RouterOptions;
  readonly #held = new Map<string | undefined, LogRecord[]>();
  #heldBytes = 0;
  #agents: Map<string | undefined, string>;
  #olderAgents = new Map<string | undefined, string>();

  constructor(options: RouterOptions) {
    this.#options = options;
    this.#agents = new Map(options.known);
  }

  add(record: LogRecord): void {
    const { onRecord } = this.#options;
    const session = sessionIdOf(record.payload);
    const known = this.#agents.get(session);
    const named = record.agent !== undefined && AGENT_NAMES.includes(record.agent) ? record.agent : undefined;
    const agent =
      named ?? this.#options.agent ?? known ?? this.#olderAgents.get(session) ?? detectAgent(record.payload);
    if (agent === undefined) {
      this.#hold(session, record);
      return;
    }
    if (known === undefined) {
      this.#remember(session, agent);
      for (const earlier of this.#release(session)) onRecord(agent, earlier);
    }
    onRecord(agent, record);
  }

  known(): [session: string, agent: string][] {
    return [...this.#agents] as [string, string][];
  }

  end(): void {
    this.#giveUpDownTo(0);
  }

  #remember(session: string | undefined, agent: string): void {
    if (this.#agents.size >= MAX_SESSIONS) {
      this.#olderAgents = this.#agents;
      this.#agents = new Map();
    }
    if (session !== undefined) this.#agents.set(session, agent);
  }

  #hold(session: string | undefined, record: LogRecord): void {
    const held = this.#held.get(session);
    if (held) held.push(record);
    else this.#held.set(session, [record]);
    this.#heldBytes += record.bytes;
    if (this.#heldBytes > MAX_HELD_BYTES) this.#giveUpDownTo(MAX_HELD_BYTES / 2);
  }

  #release(session: string | undefined): LogRecord[] {
    const held = this.#held.get(session) ?? [];
    this.#held.delete(session);
    for (const record of held) this.#heldBytes -= record.bytes;
    return held;
  }

  /** The sessions that have waited longest go first. */
  #giveUpDownTo(bytes: number): void {
    for (const session of this.#held.keys()) {
      for (const record of this.#release(session)) this.#options.onUndecided(record);
      if (bytes > 0 && this.#heldBytes <= bytes) return;
    }
  }
}
