import { builtInAgents, detectAgent, sessionIdOf } from "../agents/registry.ts";
import { otherAgentOf } from "./other-inputs.ts";
import type { LogRecord } from "./records.ts";

export interface RouterOptions {
  /** The agent of records whose envelope names none. With it, nothing is detected. */
  readonly agent?: string;
  /** Sessions whose agent an earlier reading found. */
  readonly known?: Iterable<[session: string, agent: string]>;
  readonly onRecord: (agent: string, record: LogRecord) => void;
  /** Gets the records of sessions that never showed their agent. */
  readonly onUndecided: (record: LogRecord) => void;
  /** Gets the records of an agent that there are no rules for. */
  readonly onUnknown: (agent: string, record: LogRecord) => void;
}

export const AGENT_NAMES: readonly string[] = builtInAgents.map((agent) => agent.name);

/** Scripts also write such names as `Claude Code`, `claude` and `codex_cli`. */
function spelledAsOurs(name: string): string {
  if (AGENT_NAMES.includes(name)) return name;
  const stem = (one: string): string =>
    one
      .toLowerCase()
      .replace(/[^a-z]/g, "")
      .replace(/(?<=.)(?:code|codingagent|agent)?(?:cli)?$/, "");
  return AGENT_NAMES.find((ours) => stem(ours) === stem(name.slice(0, MAX_NAME))) ?? name.slice(0, MAX_NAME);
}

const MAX_NAME = 40;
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
    const session = sessionIdOf(record.payload);
    const known = this.#agents.get(session);
    const agent = record.agent
      ? spelledAsOurs(record.agent)
      : this.#unnamed(record, known ?? this.#olderAgents.get(session));
    if (agent === undefined) {
      this.#hold(session, record);
      return;
    }
    if (known === undefined) {
      this.#remember(session, agent);
      for (const earlier of this.#release(session)) this.#pass(agent, earlier);
    }
    this.#pass(agent, record);
  }

  has(session: string): boolean {
    return this.#agents.has(session) || this.#olderAgents.has(session);
  }

  known(): [session: string, agent: string][] {
    return [...this.#agents] as [string, string][];
  }

  end(): void {
    this.#giveUpDownTo(0);
  }

  /** `--agent` outranks a guess, but not what shows that a session is another agent's. */
  #unnamed({ payload }: LogRecord, known: string | undefined): string | undefined {
    const { agent } = this.#options;
    if (known === undefined) return otherAgentOf(payload) ?? agent ?? detectAgent(payload);
    return AGENT_NAMES.includes(known) ? (agent ?? known) : known;
  }

  #pass(agent: string, record: LogRecord): void {
    if (AGENT_NAMES.includes(agent)) this.#options.onRecord(agent, record);
    else this.#options.onUnknown(agent, record);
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
