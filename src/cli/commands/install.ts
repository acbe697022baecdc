import { join, resolve } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { type Command, InvalidArgumentError, Option } from "commander";
import type { PolicyFile } from "../../policy/file/schema.ts";
import { defaultStateDirectory, privateDirectory } from "../../state/directory.ts";
import { readIfPresent } from "../../state/private-file.ts";
import { socketPath } from "../../state/socket.ts";
import { storedToken, tokenPath } from "../../state/token.ts";
import { checkHooks } from "../../wiring/doctor/hooks.ts";
import { readText } from "../../wiring/files/changes.ts";
import type { Installation } from "../../wiring/installation.ts";
import { type Link, socketAddress } from "../../wiring/link.ts";
import { type OnDemandSettings, onDemandPaths, onDemandText, readOnDemand } from "../../wiring/on-demand.ts";
import { EXIT, Failure } from "../exit.ts";
import { givenPolicy, localGate } from "../flags/policy.ts";
import { warnOfUnjudgedModels } from "../flags/proxy.ts";
import {
  addWiringFlags,
  givenGatewayFlags,
  labelsOf,
  remoteToken,
  tokenFromEnvironment,
  type WiringFlags,
  warningsAbout,
} from "../flags/wiring.ts";
import { installedGate, refuseSilentLifting } from "../installed-gate.ts";
import { nextSettings, runningGateway, startCommand } from "../on-demand-setup.ts";
import { agentArgument, carryOut, installations, statesOf, surroundings, type Work } from "../setup-work.ts";

interface InstallFlags extends WiringFlags {
  /** `false` is `--no-port`. */
  readonly port?: number | false;
}

/** Where the agents will post, and what it takes to have a gateway there. */
interface Target extends Omit<Work, "states"> {
  readonly link: Link;
  readonly policy?: PolicyFile;
}

export function define(command: Command): void {
  const port = new Option(
    "--port <number>",
    "have the gateway listen on this loopback port too, for /metrics and your own programs",
  );
  command.addArgument(agentArgument()).addOption(port.argParser(toPort).conflicts("gateway"));
  command.addOption(new Option("--no-port", "close that port").conflicts("gateway"));
  addWiringFlags(command).action(install);
}

function toPort(text: string): number {
  if (/^[1-9]\d*$/.test(text) && Number(text) < 2 ** 16) return Number(text);
  throw new InvalidArgumentError("A port is a number from 1 to 65535.");
}

async function install(agent: string, flags: InstallFlags, command: Command): Promise<void> {
  const chosen = installations(agent);
  const state = resolve(flags.state ?? installedState(chosen) ?? defaultStateDirectory());
  const given = await givenPolicy(
    flags,
    chosen.map(({ wiring }) => wiring.name),
  );
  warnOfUnjudgedModels(given.file, undefined);
  const namesOutputs = givenGatewayFlags(command).length > 0;
  // So that a bare `install` repairs what is there, and does not move it to another gateway.
  const namesTarget =
    namesOutputs || (flags.gateway ?? flags.port ?? flags.prices ?? flags.state ?? given.file) !== undefined;
  const staysRemote = ({ link }: Installation): boolean => !namesTarget && link?.shared === true;
  const target = chosen.every(staysRemote)
    ? undefined
    : flags.gateway === undefined
      ? localTarget(flags, state, { namesOutputs, file: given.file })
      : remoteTarget(flags.gateway, flags, state);

  const namesLabels = (flags.attr ?? flags.repository) !== undefined;
  const planning = chosen.map(async (installation) => {
    const { link: old } = installation;
    const base = staysRemote(installation)
      ? { ...old, token: tokenFromEnvironment() ?? old?.token }
      : target?.link;
    const labels = namesLabels
      ? labelsOf(flags)
      : { attributes: old?.attributes, repository: old?.repository };
    const gate = await installedGate({ link: base as Link, old, policy: target?.policy }, flags);
    return { installation, ...installation.install(ordered({ ...(base as Link), ...labels, gate })) };
  });
  const plans = await Promise.all(planning);
  const moved = target?.link.start ? followers(chosen, target, flags) : [];
  const work: Work = {
    changes: [...(target?.changes ?? []), ...plans.flatMap(({ changes }) => changes), ...moved],
    states: [state],
    results: [
      ...plans.map(({ installation: { wiring, folder }, changes }) =>
        changes.length > 0 ? `${wiring.name}: installed in ${folder}` : `${wiring.name}: already installed`,
      ),
      ...(target?.results ?? []),
    ],
    warnings: [...(target?.warnings ?? []), ...given.warnings],
    finish: () => installations(agent).flatMap(remainingFaults),
  };
  await carryOut(work, flags);
}

/** To choose between two would move an agent away from its outputs and its `--no-content`. */
function installedState(chosen: readonly Installation[]): string | undefined {
  const links = chosen.map(({ link }) => link);
  const states = statesOf(links);
  if (states.length < 2) return states[0] ?? links.find(Boolean)?.notes;
  throw new Failure(
    `the agents are installed in ${states.join(" and ")}; install one at a time, or choose with --state`,
    EXIT.unusable,
  );
}

/** What the user's own settings do to the hooks is better said now than found out later. */
function remainingFaults(installation: Installation): string[] {
  const notes = checkHooks(installation, surroundings(), process.env)?.notes ?? [];
  return notes.filter(({ status }) => status === "fail" || status === "warn").map(({ cause }) => cause);
}

/** Equal links must give equal bytes, however they were put together. */
function ordered({ url, socket, token, attributes, repository, shared, start, notes, gate }: Link): Link {
  return { url, socket, token, attributes, repository, shared, start, notes, gate };
}

/** The other agents on the same gateway go along when its address, token or policy changes. */
function followers(
  chosen: readonly Installation[],
  { link: { url, socket, token, start, notes }, policy }: Target,
  flags: InstallFlags,
): Work["changes"] {
  return installations().flatMap((other) => {
    const { link } = other;
    if (!link?.start || link.notes !== notes || chosen.some(({ wiring }) => wiring === other.wiring))
      return [];
    refuseSilentLifting(link, policy, flags);
    const gate = localGate(policy, policy && link.gate?.onFault);
    const isSame = link.url === url && link.token === token && isDeepStrictEqual(link.gate, gate);
    return isSame ? [] : other.install(ordered({ ...link, url, socket, token, start, gate })).changes;
  });
}

function remoteTarget(url: string, { dryRun }: InstallFlags, state: string): Target {
  const link = {
    url,
    token: remoteToken(url, state),
    shared: true,
    notes: dryRun ? state : privateDirectory(state),
  };
  return { link, changes: [], results: [`Hooks go to ${url}`], warnings: warningsAbout(link) };
}

function localTarget(
  flags: InstallFlags,
  state: string,
  { namesOutputs, file }: { namesOutputs: boolean; file?: PolicyFile },
): Target {
  const named = tokenFromEnvironment();
  const earlier = readOnDemand(state);
  const policy = flags.policy === undefined ? earlier?.policy : file;
  const settings = { ...nextSettings(flags, { earlier, namesOutputs }), policy };
  const stored = (): string | undefined =>
    flags.dryRun ? readIfPresent(tokenPath(state))?.trim() : storedToken(state);
  const token = named ?? settings.env.TURNSCOPE_TOKEN ?? stored();
  const path = onDemandPaths(state).settings;
  const change = { path, before: readText(path), after: onDemandText(settings), mode: 0o600 };
  const running = runningGateway(state);
  return {
    link: { ...socketAddress(socketPath(state)), token, start: startCommand(state), notes: state },
    policy,
    changes: change.before === change.after ? [] : [change],
    results: [
      `The gateway starts with the first session, and ${outputsOf(settings.flags, state)}.`,
      ...(settings.extraPort ? [`It also listens on http://127.0.0.1:${settings.extraPort}.`] : []),
      ...(policy
        ? [
            "It judges their tool calls by a copy of the policy. After editing the file, install with --policy again.",
          ]
        : []),
    ],
    warnings:
      running && !running.isOnDemand
        ? [`Process ${running.pid} already serves ${state}. While it runs, its own outputs apply.`]
        : [],
  };
}

function outputsOf({ atof, html, otlp }: OnDemandSettings["flags"], state: string): string {
  const places = [atof, html, otlp && new URL(otlp).origin].filter(Boolean);
  return `writes every installed agent's traces to ${places.join(" and ") || join(state, "traces")}`;
}
