/** The agent's side of a policy: whether its tool calls wait for a verdict, and what holds if none comes. */
import type { GateSettings } from "../core/agent/wiring.ts";
import { InputError } from "../core/input-error.ts";
import type { PolicyFile } from "../policy/file/schema.ts";
import { DEFAULT_TIMEOUT_MS, type OnFault } from "../policy/wire.ts";
import { Installation, type WiredAgent } from "./installation.ts";
import { gateSettings } from "./link.ts";
import { readOnDemand } from "./on-demand.ts";
import { hasPolicy } from "./probe.ts";

/** For a gateway that we start. */
export function localGate(file: PolicyFile | undefined, onFault?: OnFault): GateSettings | undefined {
  if (file) return gateSettings(onFault, file.timeoutMs ?? DEFAULT_TIMEOUT_MS);
  if (onFault) throw new InputError("--on-fault needs --policy or --gateway");
  return undefined;
}

/** For someone else's, which is asked whether it has a policy. */
export async function remoteGate(url: string, onFault?: OnFault): Promise<GateSettings | undefined> {
  return onFault || (await hasPolicy(url)) ? gateSettings(onFault) : undefined;
}

/** For an agent that will post to a private gateway instead of the installed one, which must not lift the rules. */
export function installedPolicy(agent: WiredAgent): PolicyFile | undefined {
  const { link, state } = new Installation(agent);
  if (!link?.gate) return undefined;
  const file = state && readOnDemand(state)?.policy;
  if (file) return file;
  throw new InputError(
    `${agent.name} is installed under the policy of another gateway, which this would bypass; give the rules with --policy`,
  );
}
