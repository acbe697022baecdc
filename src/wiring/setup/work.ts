import type { Change } from "../../core/agent/wiring.ts";
import { statePath } from "../../state/layout.ts";
import { applyChanges } from "../files/changes.ts";
import { awaitStop, runningGateway } from "./installed-gateway.ts";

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
  for (const { state, pid, isOnDemand } of gateways) if (pid && isOnDemand) await awaitStop(state, pid);
  return warnings;
}
