/** A supervision is a session of the agent `turnscope`, in which each step and check is a tool call. */
import { randomUUID } from "node:crypto";
import type { JsonObject, Outcome } from "../core/events.ts";
import type { Ending, Observation, SessionRef, Signal } from "../core/signals.ts";
import { hexOf, spanIdOf } from "../exporters/otel/ids.ts";
import { now, type Recorder } from "../gateway/recording/recorder.ts";
import type { Execution } from "./check-process.ts";
import type { RunResult } from "./owned-run.ts";
import { failuresOf, type Observer, type Verification } from "./verifier.ts";

export interface TracedStep {
  /** Makes the next run of an agent's session point at this step. */
  link(session: SessionRef): void;
  end(result: RunResult<unknown>): void;
}

interface Call {
  readonly name: string;
  readonly input?: JsonObject;
  readonly parentId?: string;
}

const OUTCOMES: Readonly<Record<RunResult<unknown>["outcome"], Outcome>> = {
  ok: "ok",
  failed: "error",
  unstarted: "error",
  timeout: "interrupted",
  cancelled: "interrupted",
  unsettled: "unknown",
};

export class Trace {
  readonly #recorder: Recorder;
  readonly #session: SessionRef;

  constructor(recorder: Recorder, sessionId: string) {
    this.#recorder = recorder;
    this.#session = { agent: "turnscope", sessionId };
    this.#tell({ type: "session.start" }, { type: "run.start", withTurn: true });
  }

  async verification(verify: (observe: Observer) => Promise<Verification>): Promise<Verification> {
    const observerIn =
      (parentId: string): Observer =>
      ({ id, command, args = [] }, on, run) => {
        const name = `${on === "base" ? "base " : ""}check ${id}`;
        return this.#call({ name, parentId, input: { command, args: [...args] } }, run, endOfCheck);
      };
    return this.#call({ name: "verify" }, (id) => verify(observerIn(id)), endOfVerification);
  }

  step(name: string): TracedStep {
    const id = this.#start({ name });
    return {
      link: (session) => {
        const { uuid, runUuid: root } = this.#recorder.pipeline.engine.openTool(this.#session, id) ?? {};
        if (!uuid || !root) return;
        const link = { uuid, parent: { traceId: hexOf(root), spanId: spanIdOf(uuid) } };
        this.#record(session, "supervisor", [{ type: "run.link", link }]);
      },
      end: ({ outcome, reason, run, answer }) => {
        // If the run never began, the session's next one is the user's own.
        if (run) this.#record(run, "supervisor", [{ type: "run.link" }]);
        const result = { outcome, session_id: run?.sessionId, run_seq: run?.runSeq, answer } as JsonObject;
        const error = outcome === "ok" ? undefined : (reason ?? outcome);
        this.#tell({ type: "tool.end", id, outcome: OUTCOMES[outcome], output: { result }, error });
      },
    };
  }

  end(outcome: Outcome, answer: string): void {
    const ending = { outcome, output: { answer } };
    this.#tell(
      { type: "turn.end", ...ending },
      { type: "run.end", ...ending },
      { type: "session.end", outcome: "ok" },
    );
  }

  /** A call whose work throws is closed by the end of the supervision. */
  async #call<Result>(
    call: Call,
    work: (id: string) => Promise<Result>,
    endOf: (result: Result) => Ending,
  ): Promise<Result> {
    const id = this.#start(call);
    const result = await work(id);
    this.#tell({ type: "tool.end", id, ...endOf(result) });
    return result;
  }

  #start(call: Call): string {
    const id = randomUUID();
    this.#tell({ type: "tool.start", id, ...call });
    return id;
  }

  #tell(...signals: Signal[]): void {
    this.#record(this.#session, "hook", signals);
  }

  #record({ agent, sessionId, tenant }: SessionRef, source: Observation["source"], signals: Signal[]): void {
    const { pipeline } = this.#recorder;
    const observation = pipeline.mask({ source, at: now(), signals });
    this.#recorder.recordEntry({ session: pipeline.sessionRef(agent, sessionId, tenant), observation });
  }
}

function endOfCheck({ exitCode, reason, output }: Execution): Ending & { exitCode?: number } {
  const failure = exitCode === 0 ? {} : { outcome: "error" as const, error: reason };
  return { outcome: "ok", exitCode: exitCode ?? undefined, output: { result: output }, ...failure };
}

function endOfVerification(verification: Verification): Ending {
  const checks = verification.checks.map(({ id, result }) => ({ id, result }));
  const outcome = failuresOf(verification).length > 0 ? "error" : "ok";
  return { outcome, output: { result: { checks, untested: [...verification.untested] } } };
}
