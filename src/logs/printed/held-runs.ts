/** The printed runs of one input, which wait for their totals, in bounded memory. */
import { sessionIdOf } from "../../classification/detection.ts";
import type { Agent } from "../../core/agent/agent.ts";
import type { Fields, OnRun, PrintedRun, PrintedStream, Step } from "../../core/agent/printed.ts";
import type { Micros } from "../../core/events.ts";
import { addSpend, type Spend } from "../../core/spend.ts";

export const MAX_HELD_BYTES = 64 * 2 ** 20;
/** Labels the sums that stand for a run's earlier pieces. They are only counted with, and never traced. */
export const GIVEN_EARLIER = "given_earlier";

/** What a run's pieces have spent on one model, in the main thread or outside it. */
type Spent = Spend & { readonly model?: string; readonly subagentId?: string };

export class HeldRuns {
  readonly #streams: PrintedStream[];
  readonly #onRun: OnRun;
  readonly #onRelease: () => void;
  /** By session. Some streams name theirs only once, and count under `undefined`. */
  readonly #bytes = new Map<string | undefined, number>();
  readonly #spent = new Map<string, Map<string, Spent>>();
  #allBytes = 0;
  #given = 0;

  constructor(agents: readonly Agent[], onRun: OnRun, onRelease: () => void) {
    this.#streams = agents.flatMap(({ printed }) => printed?.streams?.((run) => this.#give(run)) ?? []);
    this.#onRun = onRun;
    this.#onRelease = onRelease;
  }

  get isMidRun(): boolean {
    return this.#streams.some((stream) => stream.isMidRun);
  }

  /** False for an event of no stream. */
  read(event: Fields, time: Micros | undefined, bytes: number): boolean {
    const given = this.#given;
    if (!this.#streams.some((stream) => stream.read(event, time))) return false;
    // An event that ends a run has gone with it.
    if (this.#given > given) return true;
    const session = sessionIdOf(event);
    this.#bytes.set(session, (this.#bytes.get(session) ?? 0) + bytes);
    this.#allBytes += bytes;
    if (this.#allBytes <= MAX_HELD_BYTES) return true;
    for (const stream of this.#streams) stream.release();
    if (this.#given > given) this.#onRelease();
    this.#bytes.clear();
    this.#allBytes = 0;
    return true;
  }

  /** With `awaitsMore`, a run that is under way is left for a later reading. */
  end(awaitsMore: boolean): void {
    for (const stream of this.#streams) if (!(awaitsMore && stream.isMidRun)) stream.end();
  }

  #give(run: PrintedRun): void {
    this.#given++;
    for (const session of [run.sessionId, undefined]) {
      this.#allBytes -= this.#bytes.get(session) ?? 0;
      this.#bytes.delete(session);
    }
    const spent = this.#spent.get(run.sessionId);
    this.#spent.delete(run.sessionId);
    if (run.mayGoOn) this.#spent.set(run.sessionId, withCalls(spent ?? new Map(), run.steps));
    this.#onRun(spent && !run.mayGoOn ? { ...run, earlier: [...spent.values()].map(stepOf) } : run);
  }
}

function withCalls(spent: Map<string, Spent>, steps: readonly Step[]): Map<string, Spent> {
  for (const { subagentId, signals } of steps) {
    for (const { model, usage, costUsd } of signals.filter((signal) => signal.type === "llm.end")) {
      const key = `${subagentId === undefined} ${model}`;
      if (usage) spent.set(key, { ...addSpend(spent.get(key), { usage, costUsd }), model, subagentId });
    }
  }
  return spent;
}

const stepOf = ({ subagentId, ...call }: Spent): Step => ({
  subagentId,
  signals: [{ type: "llm.end", inferred: GIVEN_EARLIER, ...call }],
});
