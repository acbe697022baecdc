import type { GateSettings, Link } from "../agents/link.ts";
import type { PolicyFile } from "../policy/file/schema.ts";
import { localGate, type PolicyFlags, remoteGate } from "./policy-flag.ts";

/** The gate of an agent that is being installed. What the flags do not name stays as it was. */
export async function installedGate(
  { link, old, policy }: { link: Link; old: Link | undefined; policy: PolicyFile | undefined },
  flags: PolicyFlags,
): Promise<GateSettings | undefined> {
  const earlier = old?.gate?.onFault;
  if (link.start) return localGate(policy, flags.onFault ?? (policy && earlier));
  if (flags.policy === false) return undefined;
  return remoteGate(link.url, flags.onFault ?? (old?.url === link.url ? earlier : undefined));
}
