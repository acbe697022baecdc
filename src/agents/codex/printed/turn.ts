import { idOf, type PrintedRun, type Step } from "../../../core/agent/printed.ts";
import type { Micros, Usage } from "../../../core/events.ts";
import { type Ending, type Signal, type ToolEnd, type ToolStart, wrap } from "../../../core/signals.ts";

type Time = Micros | undefined;
type Thread = Partial<Pick<PrintedRun, "sessionId" | "cwd">>;

/** One prompt of `codex exec --json`, in any of its shapes. */
export class CodexTurn {
  /** The thread's usage so far, earlier processes included. */
  total: Usage | undefined;
  readonly #steps: Step[] = [];
  #key: string | undefined;
  #hasTools = false;
  #hasCalls = false;
  /** What it said last, if that was no tool call. */
  #last: Ending | undefined;
  readonly #place: number;

  /** `place` is its number in the input, which tells it from an equal turn that failed. */
  constructor(place: number, at: Time, prompt?: string) {
    this.#place = place;
    this.tell(at, { type: "run.start", prompt, withTurn: true });
  }

  get hasWork(): boolean {
    return this.#hasTools || this.#last !== undefined;
  }

  tell(at: Time, ...signals: Signal[]): void {
    this.#hasCalls ||= signals[0]?.type === "llm.end";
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
    this.#hasTools = true;
    this.tell(at, signal);
  }

  /** Takes out the steps so far. */
  release(thread: Thread): PrintedRun {
    this.#key ??= idOf([this.#steps, this.#place]);
    return { ...this.#take(thread, this.#key), mayGoOn: true };
  }

  /** Without `given`, the stream stopped short. */
  finish(thread: Thread, at: Time, given?: Ending): PrintedRun {
    this.#key ??= idOf([this.#steps, this.total ?? this.#place, this.#last, given]);
    if (!this.total && !this.#hasCalls && this.hasWork)
      this.tell(at, { type: "gap", reason: "usage_not_printed" });
    const ending: Ending = { output: this.#last?.output, ...(given ?? { inferred: "end_not_recorded" }) };
    this.tell(at, { type: "turn.end", stop: "first", ...ending }, { type: "run.end", ...ending });
    const totals = this.total && { session: { "": { usage: this.total } } };
    return { ...this.#take(thread, this.#key), totals };
  }

  #take({ sessionId, cwd }: Thread, runKey: string): PrintedRun {
    const steps = this.#steps.splice(0);
    for (const step of steps) {
      step.runKey = runKey;
      const [signal] = step.signals;
      // Each process numbers its items from 0.
      if (signal?.type === "tool.start" || signal?.type === "tool.end") signal.id = `${runKey}/${signal.id}`;
    }
    return { agent: "codex", sessionId: sessionId ?? `unnamed-${runKey}`, cwd, steps };
  }

  /** The end of a turn in versions that print nothing after the answer. */
  get supposedEnd(): Ending | undefined {
    return this.#last && { outcome: "ok", inferred: "end_not_reported" };
  }
}
