/** The forms of `verify` that start a gateway of their own: a supervised repair, and checks that are traced. */
import { hash } from "node:crypto";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Agent } from "../core/agent/agent.ts";
import type { ExecutorFactory } from "../core/agent/recovery.ts";
import type { Gateway } from "../gateway/gateway.ts";
import { type LocalGateway, startGateway } from "../hosting/local-gateway.ts";
import type { OutputSettings } from "../outputs/output.ts";
import { compileRules } from "../policy/file/rules.ts";
import type { PolicyFile } from "../policy/file/schema.ts";
import { createPolicy } from "../policy/policy.ts";
import type { Guardrail, Policy } from "../policy/types.ts";
import { stateDirectory } from "../state/directory.ts";
import { statePath } from "../state/layout.ts";
import { socketPath } from "../state/socket.ts";
import { socketAddress } from "../wiring/link.ts";
import { checkoutAt } from "./checkout.ts";
import type { Plan } from "./plan.ts";
import { SUBMISSION_TOOLS } from "./prompts.ts";
import { stepGate } from "./step-gate.ts";
import { type SuperviseOptions, type SupervisionResult, supervise, verifyTraced } from "./supervisor.ts";
import type { Verification, VerifyOptions } from "./verifier.ts";

export interface Host {
  readonly outputs: OutputSettings;
  readonly builtInAgents: readonly Agent[];
  /** Told once the gateway has closed, if some events did not reach an output. */
  onUndelivered(count: number): void;
}

export interface RepairOptions extends Omit<SuperviseOptions, "gateway" | "executor"> {
  readonly executorOf: ExecutorFactory;
  readonly model?: string;
  /** The user's own, for the agent's tool calls. */
  readonly rules?: PolicyFile;
  onStart?(gateway: Gateway): void;
}

export async function repair(
  { executorOf, model, rules, onStart, ...options }: RepairOptions,
  host: Host,
): Promise<SupervisionResult> {
  const { outputs, builtInAgents } = host;
  // One state for each checkout, whose lock keeps a second supervisor out of it.
  const name = hash("sha256", checkoutAt(options.cwd).root).slice(0, 16);
  const ownState = statePath(stateDirectory(outputs.state), "supervised", name);
  const [socket, gate] = [socketPath(ownState), stepGate()];
  const policy = repairPolicy(gate, rules);
  const local = await startGateway(outputs, { socket }, { builtInAgents, ownState, policy });
  try {
    const { gateway } = local;
    const executor = executorOf({ ...socketAddress(socket), token: gateway.token, gate }, model);
    onStart?.(gateway);
    return await supervise({ ...options, gateway, executor });
  } finally {
    await close(local, host);
  }
}

export async function traceChecks(plan: Plan, options: VerifyOptions, host: Host): Promise<Verification> {
  const state = mkdtempSync(join(tmpdir(), "turnscope-verify-"));
  try {
    const local = await startGateway({ ...host.outputs, state }, {}, { builtInAgents: host.builtInAgents });
    return await verifyTraced(plan, local.gateway, options).finally(() => close(local, host));
  } finally {
    rmSync(state, { recursive: true, force: true });
  }
}

/** The steps' own gate, and then the user's rules. */
function repairPolicy(gate: Guardrail, file: PolicyFile | undefined): Policy {
  if (!file) return createPolicy({ guardrails: [gate] });
  const allowedTools = file.allowedTools && [...file.allowedTools, ...Object.values(SUBMISSION_TOOLS)];
  const rules = compileRules({ ...file, allowedTools });
  return createPolicy({ ...rules, guardrails: [gate, ...rules.guardrails] });
}

async function close(local: LocalGateway, { onUndelivered }: Host): Promise<void> {
  await local.close();
  const { undeliveredSpans, droppedExports } = local.gateway.stats();
  if (undeliveredSpans + droppedExports > 0) onUndelivered(undeliveredSpans + droppedExports);
}
