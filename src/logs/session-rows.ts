/** An agent's session file that cannot be opened where it lies: it is piped, gzipped or laid out anew. */

import type { Agent } from "../core/agent/agent.ts";
import type { OnRun } from "../core/agent/printed.ts";
import type { Row, RowReader } from "../core/agent/transcripts.ts";
import type { Micros } from "../core/events.ts";
import type { Observation } from "../core/signals.ts";
import { Claims } from "../transcripts/claims.ts";
import { asText, recorded } from "../transcripts/format.ts";
import type { LinesAgent } from "../transcripts/rows.ts";

/** Scopes are written this many observations behind the reading, so that later rows can still correct them. */
const HELD_BACK = 512;

export class SessionRows {
  readonly #agent: Pick<Agent, "printed"> & LinesAgent;
  readonly #onRun: OnRun;
  readonly #claims = new Claims();
  #session: { id: string; cwd?: string; reader: RowReader } | undefined;
  /** A fork's file goes on with the header of its source, which opens no session. */
  #source: unknown;

  constructor(agent: Pick<Agent, "printed"> & LinesAgent, onRun: OnRun) {
    this.#agent = agent;
    this.#onRun = onRun;
  }

  read(row: Row): boolean {
    const header = this.#agent.printed?.sessionHeader?.(row);
    const id =
      asText(header?.id ?? row.sessionId) ?? (row.message ? (this.#session?.id ?? "unnamed") : undefined);
    if (id !== undefined && id !== this.#session?.id && id !== this.#source) this.#open(id);
    if (header) this.#source = header.forkedFrom;
    if (!this.#session) return true;
    this.#session.cwd ??= asText((header ?? row).cwd);
    this.#session.reader.read(row);
    return true;
  }

  end(): void {
    this.#session?.reader.pause();
    this.#session?.reader.finish();
    this.#session = undefined;
  }

  #open(sessionId: string): void {
    this.end();
    let [count, earlier, latest] = [0, 0, 0];
    const progress = (at: Micros, readUpTo: Micros): Observation =>
      recorded(at, {}, { type: "transcript", following: true, readUpTo });
    const emit = (observation: Observation): void => {
      const steps = [observation];
      latest = Math.max(latest, observation.at);
      if (count++ % HELD_BACK === 0) {
        steps.unshift(progress(observation.since ?? observation.at, earlier));
        earlier = latest;
      }
      this.#onRun({ agent: this.#agent.name, sessionId, cwd: this.#session?.cwd, steps, mayGoOn: true });
    };
    const reader = this.#agent.transcripts.reader({
      path: `${sessionId}.jsonl`,
      emit,
      readJson: () => undefined,
      claim: this.#claims.forSession(sessionId),
      hasSource: () => false,
    });
    this.#session = { id: sessionId, reader };
  }
}
