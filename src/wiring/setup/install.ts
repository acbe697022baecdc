/** Plans an install. What the request does not name stays as the install before it left it. */
import { isDeepStrictEqual } from "node:util";
import type { Change, GateSettings, Link } from "../../core/agent/wiring.ts";
import type { Attributes } from "../../core/events.ts";
import { InputError } from "../../core/input-error.ts";
import type { PolicyFile } from "../../policy/file/schema.ts";
import type { OnFault } from "../../policy/wire.ts";
import { privateDirectory, stateDirectory } from "../../state/directory.ts";
import { checkHooks } from "../doctor/hooks.ts";
import { localGate, remoteGate } from "../gate.ts";
import { Installation, type WiredAgent } from "../installation.ts";
import { remoteToken, tokenFromEnvironment, warningsAbout } from "../remote.ts";
import { type GatewayRequest, localTarget, type Target } from "./installed-gateway.ts";
import type { Work } from "./work.ts";

export interface InstallRequest extends GatewayRequest {
  readonly gateway?: string;
  readonly state?: string;
  readonly attr?: Attributes;
  readonly repository?: boolean;
  readonly onFault?: OnFault;
}

/** Those of the `others` that are installed on the same gateway go along when its address, token or policy changes. */
export async function planInstall(
  agents: readonly WiredAgent[],
  others: readonly WiredAgent[],
  request: InstallRequest,
): Promise<Work> {
  const { gateway, outputs, port, prices, policy, attr, repository, dryRun } = request;
  const chosen = agents.map((agent) => new Installation(agent));
  const state = stateDirectory(request.state ?? installedState(chosen));
  // So that a bare `install` repairs what is there, and does not move it to another gateway.
  const namesTarget =
    (outputs ?? gateway ?? port ?? prices ?? request.state ?? (policy || undefined)) !== undefined;
  const staysRemote = ({ link }: Installation): boolean => !namesTarget && link?.shared === true;
  const target = chosen.every(staysRemote)
    ? undefined
    : gateway === undefined
      ? await localTarget(state, request, [...agents, ...others])
      : remoteTarget(gateway, dryRun ? state : privateDirectory(state));

  const labels = (attr ?? repository) === undefined ? undefined : { attributes: attr, repository };
  const planning = chosen.map(async (installation) => {
    const { link: old, agent, folder } = installation;
    const link = (
      staysRemote(installation) ? { ...old, token: tokenFromEnvironment() ?? old?.token } : target?.link
    ) as Link;
    const { attributes, repository } = labels ?? old ?? {};
    const gate = await gateOf({ link, old, policy: target?.policy }, request);
    const changes = installation.install({ ...link, attributes, repository, gate });
    const result =
      changes.length > 0
        ? `installed in ${folder}`
        : target?.outdated?.stale && link.start
          ? "updated"
          : "already installed";
    return { changes, result: `${agent.name}: ${result}` };
  });
  const plans = await Promise.all(planning);
  const moved = target?.link.start
    ? others.flatMap((other) => follow(new Installation(other), target, request))
    : [];
  return {
    changes: [...(target?.changes ?? []), ...plans.flatMap(({ changes }) => changes), ...moved],
    states: [state],
    outdated: target?.outdated,
    results: [...plans.map(({ result }) => result), ...(target?.results ?? [])],
    warnings: target?.warnings ?? [],
    // What the user's own settings do to the hooks is better said now than found out later.
    finish: () =>
      agents
        .flatMap((agent) => checkHooks(new Installation(agent))?.notes ?? [])
        .flatMap(({ status, cause }) => (status === "fail" || status === "warn" ? cause : [])),
  };
}

/** To choose between two would move an agent away from its outputs and its `--no-content`. */
function installedState(chosen: readonly Installation[]): string | undefined {
  const states = [...new Set(chosen.flatMap(({ state }) => state ?? []))];
  if (states.length < 2) return states[0] ?? chosen.find(({ link }) => link)?.link?.notes;
  throw new InputError(
    `the agents are installed in ${states.join(" and ")}; install one at a time, or choose with --state`,
  );
}

function remoteTarget(url: string, state: string): Target {
  const link = { url, token: remoteToken(url, state), shared: true, notes: state };
  return { link, changes: [], results: [`Hooks go to ${url}`], warnings: warningsAbout(link) };
}

function follow(other: Installation, { link: next, policy }: Target, request: InstallRequest): Change[] {
  const { link } = other;
  if (!link || other.state !== next.notes) return [];
  refuseSilentLifting(link, policy, request);
  const gate = localGate(policy, policy && link.gate?.onFault);
  const isSame = link.url === next.url && link.token === next.token && isDeepStrictEqual(link.gate, gate);
  return isSame ? [] : other.install({ ...link, ...next, gate });
}

async function gateOf(
  { link, old, policy }: { link: Link; old?: Link; policy?: PolicyFile },
  request: InstallRequest,
): Promise<GateSettings | undefined> {
  const earlier = old?.gate?.onFault;
  if (link.start) {
    refuseSilentLifting(old, policy, request);
    return localGate(policy, request.onFault ?? (policy && earlier));
  }
  if (request.policy === false) return undefined;
  return remoteGate(link.url, request.onFault ?? (old?.url === link.url ? earlier : undefined));
}

/** The installed copy stays behind in an old state directory, and goes with a deleted one. */
function refuseSilentLifting(
  old: Link | undefined,
  policy: PolicyFile | undefined,
  request: InstallRequest,
): void {
  if (!old?.start || !old.gate || policy || request.policy === false) return;
  throw new InputError(
    "this would lift the installed policy, of which the state directory has no copy; give --policy or --no-policy",
  );
}
