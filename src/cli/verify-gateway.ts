/** The forms of `verify` that need a gateway: a supervised repair, and checks that are traced. */

import { hash } from "node:crypto";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { piExecutor } from "../agents/pi/recovery/executor.ts";
import { builtInAgents } from "../agents/registry.ts";
import type { Executor } from "../core/agent/recovery.ts";
import { messageOf } from "../core/diagnostics.ts";
import type { Gateway } from "../gateway/gateway.ts";
import type { Addresses } from "../hosting/listeners.ts";
import { type Hosting, type LocalGateway, startGateway } from "../hosting/local-gateway.ts";
import { checkoutAt } from "../recovery/checkout.ts";
import type { Plan } from "../recovery/plan.ts";
import { type StepGate, stepGate } from "../recovery/step-gate.ts";
import { type SupervisionResult, supervise, verifyTraced } from "../recovery/supervisor.ts";
import type { Verification, VerifyOptions } from "../recovery/verifier.ts";
import { defaultStateDirectory } from "../state/directory.ts";
import { socketPath } from "../state/socket.ts";
import { socketAddress } from "../wiring/link.ts";
import { EXIT, Failure } from "./exit.ts";
import type { OutputFlags } from "./flags/output.ts";
import { repairPolicy } from "./repair-policy.ts";
import { counted, printable } from "./ui/terminal.ts";

export interface RepairFlags extends OutputFlags {
  readonly policy?: string;
  readonly model?: string;
  readonly maxRepairs?: number;
  readonly repairTimeout?: number;
  readonly reset?: boolean;
  readonly state?: string;
}

const STEP_WORDS = {
  plan: "Asking pi for a plan",
  verify: "Running the checks",
  repair: "Handing the failures to pi",
  reconcile: "Asking pi, read-only, what the repair left behind",
};

function say(line: string): void {
  process.stderr.write(`${printable(line)}\n`);
}

export async function repair(
  plan: Plan | undefined,
  options: VerifyOptions,
  flags: RepairFlags,
): Promise<SupervisionResult> {
  // One state for each checkout, whose lock keeps a second supervisor out of it.
  const name = hash("sha256", checkoutAt().root).slice(0, 16);
  const state = resolve(flags.state ?? defaultStateDirectory(), "supervised", name);
  const gate = stepGate();
  const isSilent = flags.quiet || flags.json;
  const policy = await repairPolicy(gate, flags);
  return withGateway(flags, { ownState: state, policy, socket: socketPath(state) }, async ({ gateway }) => {
    const executor = executorOf(gateway, gate, flags);
    if (gateway.atof && !isSilent) say(`Writing ATOF to ${gateway.atof}`);
    return supervise({
      ...{ ...options, gateway, executor, plan, maxRepairs: flags.maxRepairs, reset: flags.reset },
      repairTimeoutMs: flags.repairTimeout,
      onStep: isSilent ? undefined : (kind) => say(STEP_WORDS[kind]),
    });
  });
}

export async function traceChecks(
  plan: Plan,
  options: VerifyOptions,
  flags: OutputFlags,
): Promise<Verification> {
  const state = mkdtempSync(join(tmpdir(), "turnscope-verify-"));
  try {
    return await withGateway({ ...flags, state }, {}, ({ gateway }) => verifyTraced(plan, gateway, options));
  } finally {
    rmSync(state, { recursive: true, force: true });
  }
}

function executorOf(gateway: Gateway, gate: StepGate, { model }: RepairFlags): Executor {
  try {
    return piExecutor({
      ...socketAddress(socketPath(gateway.state)),
      token: gateway.token,
      gate,
      args: model === undefined ? [] : ["--model", model],
    });
  } catch (error) {
    throw new Failure(messageOf(error), EXIT.unusable);
  }
}

async function withGateway<Result>(
  flags: OutputFlags,
  { socket, ...options }: Pick<Hosting, "ownState" | "policy"> & Pick<Addresses, "socket">,
  work: (local: LocalGateway) => Promise<Result>,
): Promise<Result> {
  const local = await startGateway(flags, { socket }, { ...options, builtInAgents });
  try {
    return await work(local);
  } finally {
    await local.close();
    const { undeliveredSpans, droppedExports } = local.gateway.stats();
    if (undeliveredSpans + droppedExports > 0) {
      say(`turnscope: ${counted(undeliveredSpans + droppedExports, "event")} did not reach an output`);
      process.exitCode = EXIT.failed;
    }
  }
}
