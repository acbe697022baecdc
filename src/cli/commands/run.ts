import { basename, join, resolve } from "node:path";
import { type Command, Option } from "commander";
import { privateGateway, sharedGateway } from "../../hosting/run-gateway.ts";
import { RunSlot } from "../../hosting/run-slot.ts";
import { defaultStateDirectory } from "../../state/directory.ts";
import { AGENT_NAMES, agentHome } from "../../transcripts/homes.ts";
import { findProgram } from "../../wiring/programs.ts";
import { commandLine } from "../../wiring/shell.ts";
import type { Launch, Wiring } from "../../wiring/wiring.ts";
import { folderFiles, WIRINGS } from "../../wiring/wirings.ts";
import { type Ending, endLike, runAgent } from "../agent-process.ts";
import { EXIT, Failure } from "../exit.ts";
import { announcedPolicy, localGate, policyOf, remoteGate } from "../flags/policy.ts";
import { addProxyFlags, type ProxyFlags, warnOfUnjudgedModels } from "../flags/proxy.ts";
import { addWiringFlags, labelsOf, type WiringFlags } from "../flags/wiring.ts";
import { installedPolicy } from "../installed-gate.ts";
import { runProxy } from "../run-proxy.ts";
import { printable, write } from "../ui/terminal.ts";

interface RunFlags extends WiringFlags, ProxyFlags {
  readonly agent?: string;
}

export function define(command: Command): void {
  command
    .usage("[options] -- <agent> [args...]")
    .argument("<agent>", "pi, codex or claude, or a path to one")
    .argument("[args...]", "the agent's own arguments")
    .addOption(new Option("--agent <name>", "which agent a program of another name is").choices(AGENT_NAMES))
    .passThroughOptions();
  addProxyFlags(addWiringFlags(command)).action(run);
}

function wiringOf(name: string): Wiring {
  const wiring = WIRINGS.find((known) => known.name === name || known.command === name);
  if (wiring) return wiring;
  throw new Failure(
    `${name} is not pi, codex or claude; if it starts one, say which with --agent`,
    EXIT.unusable,
  );
}

async function run(named: string, args: string[], flags: RunFlags): Promise<void> {
  const { env } = process;
  const wiring = wiringOf(flags.agent ?? basename(named));
  const command = named === wiring.name ? wiring.command : named;
  const found = findProgram(command, env);
  const home = agentHome(wiring.name);
  const state = resolve(flags.state ?? defaultStateDirectory());
  const inherits = (flags.policy ?? flags.gateway) === undefined;
  const rules = inherits ? installedPolicy(wiring) : await announcedPolicy(flags, [wiring.name]);
  const gate =
    flags.gateway === undefined
      ? localGate(rules, flags.onFault)
      : flags.policy === false
        ? undefined
        : await remoteGate(flags.gateway, flags.onFault);
  if (gate?.onFault === "block") await refuseUngated(wiring, home);
  const proxy = runProxy(wiring, args, flags, { home, env });
  warnOfUnjudgedModels(rules, proxy?.upstreams);
  if (flags.dryRun) {
    const context = {
      folder: join(state, "runs", "0", "turnscope"),
      home,
      program: found ?? command,
      env,
      gate,
    };
    const launch = wiring.launch(args, context);
    const proxied = proxy?.through(launch, { url: "http://127.0.0.1:PORT", token: "TOKEN" }, context.folder);
    return write(
      process.stdout,
      describe(command, proxied ?? launch, { ...flags, upstreams: proxy?.upstreams }, state),
    );
  }
  if (!found) {
    throw new Failure(
      `cannot find ${command}; install it with: npm install -g ${wiring.npmPackage}`,
      EXIT.unusable,
    );
  }
  if (wiring.needsCurl && !findProgram("curl", env)) {
    throw new Failure(`the hooks of ${wiring.name} need curl on the PATH`, EXIT.unusable);
  }

  const slot = new RunSlot(state);
  let ending: Ending;
  try {
    const folder = slot.wiring;
    const launch = wiring.launch(args, { folder, home, program: found, env, gate });
    const gateway =
      flags.gateway === undefined
        ? await privateGateway(flags, {
            agent: wiring.name,
            state,
            slot,
            policy: await policyOf(rules),
            proxy: proxy?.upstreams,
          })
        : sharedGateway(flags.gateway, flags, state);
    try {
      const shared = flags.gateway !== undefined;
      const link = { ...gateway.link, shared, gate, ...labelsOf(flags) };
      const proxied = proxy?.through(launch, link, folder);
      slot.write({ ...proxied?.files, ...folderFiles(wiring, link, folder) }, 0o600);
      slot.write(launch.programs ?? {}, 0o700);
      const wired = proxied ?? launch;
      ending = await runAgent(found, wired.args, { ...env, ...wired.env }, gateway.port);
    } finally {
      process.stderr.write(await gateway.close());
    }
  } finally {
    slot.release();
  }
  await endLike(ending);
}

/** A project's own settings can switch hooks off, and nothing would then judge or refuse a call. */
async function refuseUngated(wiring: Wiring, home: string): Promise<void> {
  const [{ switchedOff }, { surroundings }] = await Promise.all([
    import("../../wiring/doctor/hooks.ts"),
    import("../setup-work.ts"),
  ]);
  const [off] = switchedOff(wiring, home, surroundings());
  if (off) throw new Failure(`the policy would judge no call: ${off.cause}`, EXIT.unusable);
}

function describe(
  command: string,
  { args, env }: Launch,
  flags: RunFlags & { upstreams?: object },
  state: string,
): string {
  const { gateway, atof, html, upstreams } = flags;
  const otlp = flags.otlp && URL.canParse(flags.otlp) ? new URL(flags.otlp).origin : flags.otlp;
  if (flags.json)
    return `${JSON.stringify({ command: [command, ...args], env, gateway, atof, html, otlp, upstreams })}\n`;
  const outputs =
    [atof, html, otlp].filter(Boolean).join(" and ") || `a new file in ${join(state, "traces")}`;
  return [
    gateway ? `Would post hooks to ${gateway}` : `Would start a private gateway that writes to ${outputs}`,
    ...Object.entries(upstreams ?? {}).map(([family, base]) => `Would pass ${family} requests to ${base}`),
    ...Object.entries(env ?? {}).map(([name, value]) => `Would set ${name}=${value}`),
    `Would run: ${commandLine([command, ...args])}`,
  ]
    .map((line) => `${printable(line)}\n`)
    .join("");
}
