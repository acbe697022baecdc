import { setTimeout as sleep } from "node:timers/promises";
import type { Change } from "../../core/agent/wiring.ts";
import { statePath } from "../../state/layout.ts";
import { lockHolder } from "../../state/lock.ts";
import { applyChanges } from "../files/changes.ts";
import { runningGateway } from "./installed-gateway.ts";

const STOP_PATIENCE_MS = 10_000;

/** An install or an uninstall that is planned, and has touched nothing yet. */
export interface Work {
  readonly changes: readonly Change[];
  /** The state directories whose gateway may be affected. */
  readonly states: readonly string[];
  readonly results: readonly string[];
  readonly warnings: readonly string[];
  /** Runs once the changes are made, and gives further warnings. */
  finish(): string[];
}

/** Gives the further warnings, once each gateway whose settings changed has stopped. */
export async function carryOut({ changes, states, finish }: Work): Promise<string[]> {
  const gateways = states
    .filter((state) => changes.some(({ path }) => path === statePath(state, "onDemandSettings")))
    .map((state) => ({ state, ...runningGateway(state) }));
  applyChanges(changes);
  const warnings = finish();
  // A gateway notices by itself that its settings have changed. No hook may reach it once we have reported success.
  for (const { state, pid, isOnDemand } of gateways) {
    const deadline = Date.now() + STOP_PATIENCE_MS;
    while (isOnDemand && lockHolder(state) === pid) {
      if (Date.now() > deadline) throw new Error(`the gateway did not stop; end it with: kill ${pid}`);
      await sleep(25);
    }
  }
  return warnings;
}
