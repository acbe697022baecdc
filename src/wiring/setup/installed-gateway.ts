/** The settings of the gateway that hooks start. All installed agents of one state directory share it. */

import type { Change, Link } from "../../core/agent/wiring.ts";
import type { OutputSettings } from "../../outputs/output.ts";
import { storedOutputs } from "../../outputs/stored.ts";
import { destinations } from "../../outputs/table.ts";
import type { PolicyFile } from "../../policy/file/schema.ts";
import { readPrices } from "../../pricing/file.ts";
import { statePath } from "../../state/layout.ts";
import { readIfPresent } from "../../state/private-file.ts";
import { socketPath } from "../../state/socket.ts";
import { storedToken, tokenPath } from "../../state/token.ts";
import { type GatewayStatus, statusOf } from "../control/status.ts";
import { readText } from "../files/changes.ts";
import type { WiredAgent } from "../installation.ts";
import { socketAddress } from "../link.ts";
import {
  installedTargets,
  type OnDemandSettings,
  onDemandText,
  readOnDemand,
  startCommand,
} from "../on-demand.ts";
import { tokenFromEnvironment } from "../remote.ts";

const FOR_OUTPUTS = /^(?:OTEL_.*|NODE_EXTRA_CA_CERTS)$/;
const FOR_HOMES = ["HOME", "XDG_CONFIG_HOME", "XDG_STATE_HOME", "TURNSCOPE_STATE", "TURNSCOPE_TOKEN"];

export interface GatewayRequest {
  /** Without any, those of the install before are kept. */
  readonly outputs?: OutputSettings;
  /** `false` closes the port, or lifts the policy. */
  readonly port?: number | false;
  readonly policy?: PolicyFile | false;
  readonly prices?: string;
  readonly dryRun?: boolean;
}

/** Where the agents will post, and what it takes to have a gateway there. */
export interface Target {
  readonly link: Link;
  readonly policy?: PolicyFile;
  readonly changes: readonly Change[];
  /** The running gateway, if it must be replaced. */
  readonly outdated?: GatewayStatus;
  readonly results: readonly string[];
  readonly warnings: readonly string[];
}

export async function localTarget(
  state: string,
  request: GatewayRequest,
  agents: readonly WiredAgent[],
): Promise<Target> {
  const named = tokenFromEnvironment();
  const settings = await nextSettings(readOnDemand(state), request, agents);
  const { extraPort, policy } = settings;
  const token =
    named ??
    settings.env.TURNSCOPE_TOKEN ??
    (request.dryRun ? readIfPresent(tokenPath(state))?.trim() : storedToken(state));
  const path = statePath(state, "onDemandSettings");
  const change = { path, before: readText(path), after: onDemandText(settings), mode: 0o600 };
  const places = Object.values(destinations(installedTargets(settings, state))).join(" and ");
  const status = await statusOf(state);
  const isChanged = change.before !== change.after;
  const outdated = status.on_demand && (status.stale || isChanged) ? status : undefined;
  return {
    link: { ...socketAddress(socketPath(state)), token, start: startCommand(state), notes: state },
    policy,
    changes: isChanged ? [change] : [],
    outdated,
    results: [
      outdated &&
        `The running gateway had ${status.stale ? "another build" : "other settings"}, and is replaced. Open runs carry on.`,
      `The gateway ${outdated ? "" : "starts with the first session, and "}writes every installed agent's traces to ${places}.`,
      extraPort && `It also listens on http://127.0.0.1:${extraPort}.`,
      policy &&
        "It judges their tool calls by a copy of the policy. After editing the file, install with --policy again.",
    ].filter((line) => typeof line === "string"),
    warnings:
      status.on_demand === false
        ? [`Process ${status.pid} already serves ${state}. While it runs, its own outputs apply.`]
        : [],
  };
}

function variables(env: NodeJS.ProcessEnv, isWanted: (name: string) => boolean): Record<string, string> {
  const entries = Object.entries(env).filter(([name, value]) => value && isWanted(name));
  return Object.fromEntries(entries.sort()) as Record<string, string>;
}

async function nextSettings(
  earlier: OnDemandSettings | undefined,
  { outputs, port, prices, policy }: GatewayRequest,
  agents: readonly WiredAgent[],
): Promise<Omit<OnDemandSettings, "format">> {
  const kept = outputs ? undefined : earlier;
  const homes = agents.flatMap(({ home, wiring }) => [home?.variable, ...(wiring.sessionVariables ?? [])]);
  return {
    extraPort: (port ?? earlier?.extraPort) || undefined,
    prices: prices === undefined ? earlier?.prices : readPrices(prices),
    flags: kept?.flags ?? (await storedOutputs(outputs ?? { tracePer: "run" }, earlier?.flags)),
    env: {
      ...variables({ ...earlier?.env, ...process.env }, (name) => [...FOR_HOMES, ...homes].includes(name)),
      ...variables(kept?.env ?? process.env, (name) => FOR_OUTPUTS.test(name)),
    },
    policy: (policy ?? earlier?.policy) || undefined,
  };
}
