/** What each state of the graph does. */
import type { StepKind } from "../core/agent/recovery.ts";
import type { Actions, Edge } from "./graph.ts";
import {
  type Assignment,
  type ClaimedRun,
  type Ownership,
  ownRun,
  type RunResult,
  settlesInTime,
} from "./owned-run.ts";
import { type Plan, validatePlan } from "./plan.ts";
import type { ProgressNote } from "./progress.ts";
import { type Inquiry, planInquiry, reconcileInquiry, reminder, repairPrompt } from "./prompts.ts";
import {
  type Blocker,
  type Reconciliation,
  reportedBlockers,
  scopeBlockers,
  stoppedIn,
  UNRECONCILED,
  unsettled,
} from "./reconciliation.ts";
import type { Trace } from "./trace.ts";
import { type Bench, failuresOf, type Verification } from "./verifier.ts";

export interface Setting extends Ownership {
  readonly id: string;
  readonly bench: Bench;
  readonly progress: ProgressNote;
  readonly trace: Trace;
  readonly maxRepairs: number;
  readonly repairTimeoutMs: number;
  readonly readOnlyTimeoutMs: number;
  readonly mask: (text: string) => string;
  readonly onStep: ((kind: StepKind | "verify") => void) | undefined;
}

/** How often an agent that stops without a valid submission is asked. */
const ASKINGS = 3;

export class Supervision implements Actions {
  currentPlan: Plan | undefined;
  verification: Verification | undefined;
  blockers: readonly Blocker[] = [];
  /** Why a step that ended the supervision gave no result. */
  reason: string | undefined;
  readonly #setting: Setting;
  /** Of the last repair. */
  #findings: Reconciliation | undefined;
  #isVerified = false;

  constructor(plan: Plan | undefined, setting: Setting) {
    this.#setting = setting;
    this.currentPlan = plan ?? validatePlan(setting.progress.now.plan, setting.bench.checkout).value;
  }

  async resume(): Promise<Edge<"resume">> {
    const { progress, signal } = this.#setting;
    const { owned, lastRepair } = progress.now;
    if (owned) {
      const isGone = async (): Promise<boolean> => (await this.#survivors())?.length === 0;
      // An agent whose supervisor died may need a moment to wind down.
      const isOver = (await isGone()) || (await settlesInTime(owned.run, this.#setting, signal));
      if (!isOver && !(await isGone())) {
        this.blockers = [unsettled(owned.kind), ...(await this.#commandBlockers())];
        return "unsettled";
      }
      progress.update({ owned: undefined });
    }
    return lastRepair && !lastRepair.isAccounted ? "interrupted" : "clear";
  }

  async plan(): Promise<Edge<"plan">> {
    const answer = await this.#ask("plan", planInquiry(this.#setting.bench.checkout));
    if (typeof answer === "string") return answer;
    this.currentPlan = answer;
    this.#setting.progress.keepPlan(answer);
    return "accepted";
  }

  async verify(): Promise<Edge<"verify">> {
    const { bench, trace, onStep } = this.#setting;
    const plan = this.currentPlan;
    if (!plan) return "unplanned";
    onStep?.("verify");
    this.verification = await trace.verification(plan, bench);
    this.#isVerified = true;
    if (failuresOf(this.verification).length > 0) return "failed";
    this.blockers = await this.#allBlockers();
    return "passed";
  }

  /** The only way to a repair. */
  async admit(): Promise<Edge<"admit">> {
    const { progress, maxRepairs } = this.#setting;
    const { repairs, lastRepair } = progress.now;
    if (lastRepair && !lastRepair.isAccounted && !this.#findings) return "unreconciled";
    this.blockers = await this.#allBlockers();
    if (this.blockers.length > 0) return "blocked";
    if (repairs >= maxRepairs) return this.#isVerified ? "exhausted" : "unverified";
    return this.verification ? "admitted" : "unverified";
  }

  async repair(): Promise<Edge<"repair">> {
    const { progress, runs, repairTimeoutMs, mask } = this.#setting;
    const { checks, untested } = this.verification as Verification;
    // A model that never ran the check is not to learn its secrets from us.
    const masked = { checks: checks.map((check) => ({ ...check, output: mask(check.output) })), untested };
    const earlier = { repairs: progress.now.repairs, findings: this.#findings };
    const prompt = repairPrompt(this.currentPlan as Plan, masked, earlier);
    this.#findings = undefined;
    this.#isVerified = false;
    const deadline = after(repairTimeoutMs);
    const { outcome, run, reason } = await this.#step({ kind: "repair", prompt, deadline });
    if (!run) {
      this.reason = `The repair could not be started: ${outcome === "timeout" ? "it timed out" : reason}`;
      return "unstarted";
    }
    const isClean =
      outcome === "ok" && runs.status(run).commands.every(({ state }) => state !== "interrupted");
    if (isClean) progress.account({ isAccounted: true });
    return outcome as Edge<"repair">;
  }

  async reconcile(): Promise<Edge<"reconcile">> {
    const { progress, runs } = this.#setting;
    const run = progress.now.lastRepair?.run as ClaimedRun;
    const inquiry = reconcileInquiry(runs.status(run).commands, await this.#survivors());
    const answer = await this.#ask("reconcile", inquiry);
    if (answer === "unanswered") this.blockers = [UNRECONCILED, ...(await this.#commandBlockers())];
    if (typeof answer === "string") return answer;
    this.#findings = answer;
    const known = runs.status(run).commands.map(({ id }) => id);
    const stopped = stoppedIn(answer).filter((id) => known.includes(id));
    progress.account({ stopped, isAccounted: reportedBlockers(answer).length === 0 });
    return answer.editsFinished ? "finished" : "unfinished";
  }

  /** Runs a read-only step until the agent has submitted a valid result. */
  async #ask<Answer extends object>(
    kind: StepKind,
    inquiry: Inquiry<Answer>,
  ): Promise<Answer | "unanswered" | "unsettled"> {
    const { executor, readOnlyTimeoutMs } = this.#setting;
    const allowedTools = [...executor.readOnlyTools, inquiry.tool.name];
    const task = { kind, question: inquiry, allowedTools, deadline: after(readOnlyTimeoutMs) };
    let { prompt } = inquiry;
    for (let asked = 1; ; asked++) {
      const { outcome, answer, refusal, reason } = await this.#step({ ...task, prompt });
      if (outcome === "unsettled") return outcome;
      if (answer) return answer;
      if (outcome !== "ok" || asked === ASKINGS) {
        const cause =
          outcome === "timeout" ? "it timed out" : (reason ?? refusal ?? "the agent submitted none");
        this.reason = `The ${kind} step gave no result: ${cause}`;
        return "unanswered";
      }
      prompt = reminder(inquiry, refusal);
    }
  }

  async #step<Answer>(
    task: Omit<Assignment<Answer>, "supervision" | "cwd" | "onClaim">,
  ): Promise<RunResult<Answer>> {
    const { id: supervision, bench, progress, trace, signal, onStep } = this.#setting;
    const { kind } = task;
    onStep?.(kind);
    const traced = trace.step(kind);
    function onClaim(run: ClaimedRun): void {
      progress.claim(kind, run);
      traced.link(run);
    }
    const session = progress.now.lastRepair?.run;
    const { cwd } = bench.checkout;
    const result = await ownRun({ ...task, supervision, cwd, session, onClaim }, this.#setting);
    traced.end(result);
    if (result.outcome === "unsettled") this.blockers = [unsettled(kind, result.reason)];
    else if (result.run) progress.update({ owned: undefined });
    signal?.throwIfAborted();
    return result;
  }

  #survivors(): Promise<readonly string[]> | undefined {
    return this.#setting.executor.survivors?.(this.#setting.id);
  }

  async #commandBlockers(): Promise<Blocker[]> {
    const { progress, runs } = this.#setting;
    const { lastRepair, owned } = progress.now;
    const alive = ((await this.#survivors()) ?? []).map(
      (what): Blocker => ({ source: "executor", what, reason: "it is running" }),
    );
    if (!lastRepair) return alive;
    const status = runs.status(lastRepair.run);
    // A run that is still owned has been named already.
    const settled = owned !== undefined || status.settled;
    return [...scopeBlockers({ ...status, settled }, lastRepair.stopped ?? []), ...alive];
  }

  async #allBlockers(): Promise<Blocker[]> {
    return [...(this.#findings ? reportedBlockers(this.#findings) : []), ...(await this.#commandBlockers())];
  }
}

const after = (ms: number): number => performance.now() + ms;
