import { idOf, type PrintedRun, type SpendByModel, type Step } from "../../core/agent/printed.ts";
import type { Micros } from "../../core/events.ts";
import { type LlmEnd, type Observation, type Signal, wrap } from "../../core/signals.ts";
import { settleRun } from "./totals.ts";

/** Each session's totals, as its latest run printed them. */
export type SessionTotals = [session: string, totals: SpendByModel][];

const MAX_SESSIONS = 100_000;

/** Turns printed runs into observations. It sees the runs of all inputs in order, since a resumed session's totals go on. */
export class RunPlayer {
  readonly #totals: Map<string, SpendByModel>;
  #lastAt: Micros = 0;

  constructor(saved?: SessionTotals) {
    this.#totals = new Map(saved);
  }

  /** `time` stands in if the run has none of its own. */
  play(run: PrintedRun, time: Micros): Observation[] {
    const steps = this.#settled(run);
    const firstTimed = steps.findIndex((step) => step.at !== undefined);
    const known = steps[firstTimed]?.at;
    let previous = known === undefined ? Math.max(time, this.#lastAt) : known - firstTimed - 1;
    const observations = steps.map((step): Observation => {
      const at = step.at ?? previous + 1;
      previous = Math.max(previous, at);
      return { ...step, source: "transcript", at, timeInferred: step.at === undefined || undefined };
    });
    if (known === undefined) this.#lastAt = previous;
    const [first] = observations;
    if (!first) return [];
    const start: Signal = {
      type: "session.start",
      details: wrap("cwd", run.cwd),
      inferred: "start_not_reported",
    };
    const { at, since = at, timeInferred } = first;
    return [{ source: "transcript", at: since, timeInferred, signals: [start] }, ...observations];
  }

  snapshot(): SessionTotals {
    return [...this.#totals];
  }

  #settled(run: PrintedRun): Step[] {
    const { sessionId, totals, steps } = run;
    if (!totals) return steps;
    const { inRun, inSession, spent } = settleRun(run, this.#totals.get(sessionId));
    if (totals.session) this.#remember(sessionId, totals.session);

    // The last step is the run's end.
    const { at, runKey, signals: ends = [] } = steps.at(-1) ?? {};
    const name = idOf([sessionId, totals]);
    const stepOf = (sum: LlmEnd, index: number): Step => ({
      at,
      runKey,
      signals: [{ ...sum, id: `${name}/${index}` }],
    });
    const sums = [...inRun, ...inSession].map(stepOf);
    const after = sums.splice(inRun.length).map((step): Step => ({ signals: step.signals }));
    if (spent?.costUsd) {
      after.push({
        at,
        signals: [{ type: "cost", costUsd: spent.costUsd, outputTokens: spent.usage.output_tokens }],
      });
    }
    return [...steps.slice(0, -1), ...sums, { at, runKey, signals: ends }, ...after];
  }

  #remember(sessionId: string, totals: SpendByModel): void {
    this.#totals.delete(sessionId);
    this.#totals.set(sessionId, totals);
    const [oldest] = this.#totals.keys();
    if (this.#totals.size > MAX_SESSIONS) this.#totals.delete(oldest as string);
  }
}
