import type { PolicyFile } from "../policy/file/schema.ts";
import { agentHome } from "../transcripts/homes.ts";
import { Installation } from "../wiring/installation.ts";
import type { GateSettings, Link } from "../wiring/link.ts";
import { readOnDemand } from "../wiring/on-demand.ts";
import type { Wiring } from "../wiring/wiring.ts";
import { EXIT, Failure } from "./exit.ts";
import { localGate, type PolicyFlags, remoteGate } from "./flags/policy.ts";

/** The gate of an agent that is being installed. What the flags do not name stays as it was. */
export async function installedGate(
  { link, old, policy }: { link: Link; old: Link | undefined; policy: PolicyFile | undefined },
  flags: PolicyFlags,
): Promise<GateSettings | undefined> {
  const earlier = old?.gate?.onFault;
  if (link.start) refuseSilentLifting(old, policy, flags);
  if (link.start) return localGate(policy, flags.onFault ?? (policy && earlier));
  if (flags.policy === false) return undefined;
  return remoteGate(link.url, flags.onFault ?? (old?.url === link.url ? earlier : undefined));
}

/** The installed copy stays behind in an old state directory, and goes with a deleted one. */
export function refuseSilentLifting(
  old: Link | undefined,
  policy: PolicyFile | undefined,
  flags: PolicyFlags,
): void {
  if (!old?.start || !old.gate || policy || flags.policy === false) return;
  throw new Failure(
    "this would lift the installed policy, of which the state directory has no copy; give --policy or --no-policy",
    EXIT.unusable,
  );
}

/** For an agent that will post to a private gateway instead of the installed one, which must not lift the rules. */
export function installedPolicy(wiring: Wiring): PolicyFile | undefined {
  const { link } = new Installation(wiring, agentHome(wiring.name));
  if (!link?.gate) return undefined;
  const file = link.start && link.notes ? readOnDemand(link.notes)?.policy : undefined;
  if (file) return file;
  throw new Failure(
    `${wiring.name} is installed under the policy of another gateway, which this would bypass; give the rules with --policy`,
    EXIT.unusable,
  );
}
