import { basename } from "node:path";
import { type Command, Option } from "commander";
import { wiredAgents } from "../../agents/wiring-registry.ts";
import type { Launch } from "../../core/agent/wiring.ts";
import { InputError } from "../../core/input-error.ts";
import { hostRun } from "../../hosting/run-agent.ts";
import { destinations } from "../../outputs/table.ts";
import { policyOf } from "../../policy/file/rules.ts";
import { stateDirectory } from "../../state/directory.ts";
import { statePath } from "../../state/layout.ts";
import { planRun, type RunPlan } from "../../wiring/run/plan.ts";
import { commandLine } from "../../wiring/shell.ts";
import { endLike, runAgent } from "../agent-process.ts";
import { announcedPolicy } from "../flags/policy.ts";
import { addProxyFlags, type ProxyFlags, upstreamsOf, warnOfUnjudgedModels } from "../flags/proxy.ts";
import { addWiringFlags, type WiringFlags } from "../flags/wiring.ts";
import { privateGateway, sharedGateway } from "../run-gateway.ts";
import { eitherOf, printableLines, write } from "../ui/terminal.ts";

interface RunFlags extends WiringFlags, ProxyFlags {
  readonly agent?: string;
}

const NAMES = wiredAgents.map(({ name }) => name);
const COMMANDS = eitherOf(wiredAgents.map(({ wiring }) => wiring.command));

export function define(command: Command): void {
  command
    .usage("[options] -- <agent> [args...]")
    .argument("<agent>", `${COMMANDS}, or a path to one`)
    .argument("[args...]", "the agent's own arguments")
    .addOption(new Option("--agent <name>", "which agent a program of another name is").choices(NAMES))
    .passThroughOptions();
  addProxyFlags(addWiringFlags(command)).action(run);
}

async function run(named: string, args: string[], flags: RunFlags): Promise<void> {
  const wanted = flags.agent ?? basename(named);
  const agent = wiredAgents.find(({ name, wiring }) => name === wanted || wiring.command === wanted);
  if (!agent) throw new InputError(`${wanted} is not ${COMMANDS}; if it starts one, say which with --agent`);
  const command = named === agent.name ? agent.wiring.command : named;
  const state = stateDirectory(flags.state);
  const policy = flags.policy === false ? false : announcedPolicy(flags, [agent.name]);
  const plan = await planRun(agent, { ...flags, command, args, policy, upstreams: upstreamsOf(flags, {}) });
  const { proxy } = plan;
  warnOfUnjudgedModels(plan.rules, proxy?.upstreams);
  if (!flags.dryRun) return start(plan, flags, state);

  const folder = statePath(state, "runs", "0", "turnscope");
  const launch = plan.launch(folder);
  const wired = proxy?.through(launch, { url: "http://127.0.0.1:PORT", token: "TOKEN" }, folder) ?? launch;
  await write(process.stdout, describe(command, wired, { ...flags, upstreams: proxy?.upstreams }, state));
}

async function start(plan: RunPlan, flags: RunFlags, state: string): Promise<never> {
  const { gateway, attr, repository } = flags;
  const place = { agent: plan.agent.name, state, proxy: plan.proxy?.upstreams };
  const ending = await hostRun(plan, {
    state,
    link: { shared: gateway !== undefined, attributes: attr, repository },
    openGateway: async (slot) =>
      gateway === undefined
        ? privateGateway(flags, { ...place, slot, policy: policyOf(plan.rules) })
        : sharedGateway(gateway, flags, state),
    spawn: runAgent,
    tell: (text) => process.stderr.write(text),
  });
  return endLike(ending);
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
  return printableLines([
    gateway ? `Would post hooks to ${gateway}` : `Would start a private gateway that writes to ${outputs}`,
    ...Object.entries(upstreams ?? {}).map(([family, base]) => `Would pass ${family} requests to ${base}`),
    ...Object.entries(env ?? {}).map(([name, value]) => `Would set ${name}=${value}`),
    `Would run: ${commandLine([command, ...args])}`,
  ]);
}
