import { basename } from "node:path";
import { type Command, Option } from "commander";
import { wiredAgents } from "../../agents/wiring-registry.ts";
import type { Launch } from "../../core/agent/wiring.ts";
import { RunSlot } from "../../hosting/run-slot.ts";
import { destinations } from "../../outputs/table.ts";
import { stateDirectory } from "../../state/directory.ts";
import { statePath } from "../../state/layout.ts";
import { folderFiles } from "../../wiring/installation.ts";
import { planRun, type RunPlan } from "../../wiring/run/plan.ts";
import { commandLine } from "../../wiring/shell.ts";
import { type Ending, endLike, runAgent } from "../agent-process.ts";
import { EXIT, Failure } from "../exit.ts";
import { announcedPolicy, policyOf } from "../flags/policy.ts";
import { addProxyFlags, type ProxyFlags, upstreamsOf, warnOfUnjudgedModels } from "../flags/proxy.ts";
import { addWiringFlags, type WiringFlags } from "../flags/wiring.ts";
import { privateGateway, sharedGateway } from "../run-gateway.ts";
import { printable, write } from "../ui/terminal.ts";

interface RunFlags extends WiringFlags, ProxyFlags {
  readonly agent?: string;
}

const COMMANDS = wiredAgents
  .map(({ wiring }) => wiring.command)
  .join(", ")
  .replace(/, (?=[^,]*$)/, " or ");

export function define(command: Command): void {
  command
    .usage("[options] -- <agent> [args...]")
    .argument("<agent>", `${COMMANDS}, or a path to one`)
    .argument("[args...]", "the agent's own arguments")
    .addOption(
      new Option("--agent <name>", "which agent a program of another name is").choices(
        wiredAgents.map(({ name }) => name),
      ),
    )
    .passThroughOptions();
  addProxyFlags(addWiringFlags(command)).action(run);
}

async function run(named: string, args: string[], flags: RunFlags): Promise<void> {
  const wanted = flags.agent ?? basename(named);
  const agent = wiredAgents.find(({ name, wiring }) => name === wanted || wiring.command === wanted);
  if (!agent)
    throw new Failure(
      `${wanted} is not ${COMMANDS}; if it starts one, say which with --agent`,
      EXIT.unusable,
    );
  const command = named === agent.name ? agent.wiring.command : named;
  const state = stateDirectory(flags.state);
  const policy = flags.policy === false ? false : await announcedPolicy(flags, [agent.name]);
  const plan = await planRun(agent, { ...flags, command, args, policy, upstreams: upstreamsOf(flags, {}) });
  const { proxy } = plan;
  warnOfUnjudgedModels(plan.rules, proxy?.upstreams);
  if (!flags.dryRun) return endLike(await host(plan, flags, state));

  const folder = statePath(state, "runs", "0", "turnscope");
  const launch = plan.launch(folder);
  const wired = proxy?.through(launch, { url: "http://127.0.0.1:PORT", token: "TOKEN" }, folder) ?? launch;
  await write(process.stdout, describe(command, wired, { ...flags, upstreams: proxy?.upstreams }, state));
}

async function host(plan: RunPlan, flags: RunFlags, state: string): Promise<Ending> {
  const { agent, program, rules, gate, proxy } = plan;
  const slot = new RunSlot(state);
  try {
    const folder = slot.wiring;
    const launch = plan.launch(folder);
    const gateway =
      flags.gateway === undefined
        ? await privateGateway(flags, {
            agent: agent.name,
            state,
            slot,
            policy: await policyOf(rules),
            proxy: proxy?.upstreams,
          })
        : sharedGateway(flags.gateway, flags, state);
    try {
      const shared = flags.gateway !== undefined;
      const link = { ...gateway.link, shared, gate, attributes: flags.attr, repository: flags.repository };
      const { args, env, files, programs = {} } = proxy?.through(launch, link, folder) ?? launch;
      slot.write({ ...files, ...folderFiles(agent, link, folder) }, 0o600);
      slot.write(programs, 0o700);
      return await runAgent(program, args, { ...process.env, ...env }, gateway.port);
    } finally {
      process.stderr.write(await gateway.close());
    }
  } finally {
    slot.release();
  }
}

function describe(
  command: string,
  { args, env }: Launch,
  flags: RunFlags & { upstreams?: object },
  state: string,
): string {
  const { gateway, upstreams } = flags;
  const targets = destinations(flags);
  if (flags.json)
    return `${JSON.stringify({ command: [command, ...args], env, gateway, ...targets, upstreams })}\n`;
  const outputs = Object.values(targets).join(" and ") || `a new file in ${statePath(state, "traces")}`;
  return [
    gateway ? `Would post hooks to ${gateway}` : `Would start a private gateway that writes to ${outputs}`,
    ...Object.entries(upstreams ?? {}).map(([family, base]) => `Would pass ${family} requests to ${base}`),
    ...Object.entries(env ?? {}).map(([name, value]) => `Would set ${name}=${value}`),
    `Would run: ${commandLine([command, ...args])}`,
  ]
    .map((line) => `${printable(line)}\n`)
    .join("");
}
