import type { Micros, Usage } from "../../../core/events.ts";
import { type Ending, type Signal, type ToolEnd, type ToolStart, wrap } from "../../../core/signals.ts";
import { idOf, type PrintedRun, type Step } from "../../../logs/printed/run.ts";

type Time = Micros | undefined;

/** One prompt of `codex exec --json`, in any of its shapes. */
export class CodexTurn {
  /** The thread's usage so far, earlier processes included. */
  total: Usage | undefined;
  readonly #steps: Step[] = [];
  readonly #tools: (ToolStart | ToolEnd)[] = [];
  /** What it said last, if that was no tool call. */
  #last: Ending | undefined;

  readonly #place: number;

  /** `place` is its number in the input, which tells it from an equal turn that failed. */
  constructor(place: number, at: Time, prompt?: string) {
    this.#place = place;
    this.tell(at, { type: "run.start", prompt, withTurn: true });
  }

  get hasWork(): boolean {
    return this.#tools.length > 0 || this.#last !== undefined;
  }

  tell(at: Time, ...signals: Signal[]): void {
    this.#steps.push({ at, signals });
  }

  say(answer: string | undefined): void {
    this.#last = { outcome: "ok", output: wrap("answer", answer) };
  }

  warn(at: Time, message: string | undefined): void {
    this.tell(at, { type: "mark", name: "error", details: wrap("message", message) });
  }

  tool(at: Time, signal: ToolStart | ToolEnd): void {
    this.#last = undefined;
    this.#tools.push(signal);
    this.tell(at, signal);
  }

  /** Without `given`, the stream stopped short. */
  finish(thread: Partial<Pick<PrintedRun, "sessionId" | "cwd">>, at: Time, given?: Ending): PrintedRun {
    const steps = this.#steps;
    const runKey = idOf([steps, this.total ?? this.#place, this.#last, given]);
    // Each process numbers its items from 0.
    for (const tool of this.#tools) tool.id = `${runKey}/${tool.id}`;
    const isCounted = this.total || steps.some(({ signals }) => signals[0]?.type === "llm.end");
    if (!isCounted && this.hasWork) this.tell(at, { type: "gap", reason: "usage_not_printed" });
    const ending: Ending = { output: this.#last?.output, ...(given ?? { inferred: "end_not_recorded" }) };
    this.tell(at, { type: "turn.end", stop: "first", ...ending }, { type: "run.end", ...ending });
    for (const step of steps) step.runKey = runKey;
    const totals = this.total && { session: { "": { usage: this.total } } };
    return { agent: "codex", ...thread, sessionId: thread.sessionId ?? `unnamed-${runKey}`, steps, totals };
  }

  /** The end of a turn in versions that print nothing after the answer. */
  get supposedEnd(): Ending | undefined {
    return this.#last && { outcome: "ok", inferred: "end_not_reported" };
  }
}
