import { resolve } from "node:path";
import type { Command } from "commander";
import { messageOf } from "../../core/diagnostics.ts";
import { endpointOf } from "../../exporters/otel/settings.ts";
import { otlpOptionsOf } from "../../outputs/otlp-output.ts";
import { defaultStateDirectory } from "../../state/directory.ts";
import { lockHolder } from "../../state/lock.ts";
import { type Finding, fail, info, type Note, warn } from "../../wiring/doctor/finding.ts";
import { checkHooks, switchedOff } from "../../wiring/doctor/hooks.ts";
import { checkCollector, checkGateway, lastHeard, placeOf } from "../../wiring/doctor/services.ts";
import { checkVersion } from "../../wiring/doctor/version.ts";
import type { Installation } from "../../wiring/installation.ts";
import { isOnPort, type Link } from "../../wiring/link.ts";
import { readOnDemand } from "../../wiring/on-demand.ts";
import { type GatewayState, probeGateway } from "../../wiring/probe.ts";
import { commandLine } from "../../wiring/shell.ts";
import { EXIT, exit } from "../exit.ts";
import { remoteToken, toGatewayUrl } from "../flags/wiring.ts";
import { agentArgument, installations, surroundings } from "../setup-work.ts";
import { counted, printable, write } from "../ui/terminal.ts";

interface DoctorFlags {
  readonly json?: boolean;
  readonly offline?: boolean;
  readonly gateway?: string;
  readonly otlp?: string;
  readonly state?: string;
}

interface Examined {
  readonly installation: Installation;
  readonly notes: Note[];
  readonly link?: Link;
}

export function define(command: Command): void {
  command
    .addArgument(agentArgument().argOptional())
    .option("--json", "print the findings as JSON")
    .option("--offline", "contact no gateway and no collector")
    .option("--gateway <url>", "also check this gateway, with the token in TURNSCOPE_TOKEN", toGatewayUrl)
    .option("--otlp <url>", "also check this collector")
    .option("--state <dir>", "the state directory of your runs, if it is not the default")
    .action(doctor);
}

const about = (subject: string, notes: readonly Note[]): Finding[] =>
  notes.map((note) => ({ subject, ...note }));
const keyOf = ({ url, token }: Link): string => `${url} ${token}`;

async function doctor(agent: string | undefined, flags: DoctorFlags): Promise<void> {
  const state = resolve(flags.state ?? defaultStateDirectory());
  const agents = await Promise.all(installations(agent).map(examine));
  const named =
    flags.gateway === undefined ? [] : [{ url: flags.gateway, token: remoteToken(flags.gateway, state) }];
  const links = new Map<string, Link>(
    [...named, ...agents.flatMap(({ link }) => link ?? [])].map((link) => [keyOf(link), link]),
  );
  const probes = new Map<string, GatewayState>();
  if (!flags.offline)
    await Promise.all([...links].map(async ([key, link]) => probes.set(key, await probe(link))));

  const findings = agents.flatMap(({ installation: { wiring }, notes, link }) => {
    const isUnused = !link && notes[0]?.code === "agent_absent";
    const start = link ? wiring.command : `turnscope run -- ${wiring.command}`;
    const heard = lastHeard(wiring.name, link?.notes ?? state, link && probes.get(keyOf(link)), start);
    return about(wiring.name, isUnused && heard.status === "info" ? notes : [...notes, heard]);
  });
  for (const [key, link] of links) {
    const probed = probes.get(key);
    const user = agents.find((examined) => examined.link && keyOf(examined.link) === key);
    const reinstall = `turnscope install ${user?.installation.wiring.name ?? agent ?? "all"}`;
    const skipped = info("not_contacted", `${placeOf(link)} was not contacted.`, "turnscope doctor");
    findings.push(...about("gateway", [probed ? checkGateway(link, probed, reinstall) : skipped]));
  }
  if (!flags.offline) findings.push(...about("collector", await checkCollectors([...links.values()], flags)));

  const failed = findings.some(({ status }) => status === "fail");
  const shown = findings.map(({ cause, fix, ...rest }) => ({
    ...rest,
    cause: printable(cause),
    fix: fix && printable(fix),
  }));
  await write(
    process.stdout,
    flags.json ? `${JSON.stringify({ ok: !failed, findings: shown })}\n` : render(shown),
  );
  await exit(failed ? EXIT.failed : 0);
}

/** While no gateway of ours runs, one that answers on its port is someone else's, whatever it calls itself. */
function probe(link: Link): Promise<GatewayState> {
  const isStrangers = isOnPort(link) && lockHolder(link.notes ?? "") === undefined;
  return probeGateway(isStrangers ? { url: link.url } : link);
}

async function examine(installation: Installation): Promise<Examined> {
  const { name, command } = installation.wiring;
  const version = await checkVersion(installation.wiring, process.env);
  const health = checkHooks(installation, surroundings(), process.env);
  if (health) return { installation, notes: [version, ...health.notes], link: health.link };
  const cause = `No hooks are installed, so only turnscope run -- ${command} traces it.`;
  const missing = (version.code === "agent_absent" ? info : warn)(
    "hooks_missing",
    cause,
    `turnscope install ${name}`,
  );
  const off = switchedOff(installation.wiring, installation.home, surroundings());
  return { installation, notes: [version, missing, ...(version.code === "agent_absent" ? [] : off)] };
}

async function checkCollectors(links: readonly Link[], { otlp }: DoctorFlags): Promise<Note[]> {
  const states = new Set(links.flatMap(({ start, notes }) => (start && notes ? notes : [])));
  const installed = [...states]
    .map(readOnDemand)
    .map((settings) => ({ url: settings?.flags.otlp, env: settings?.env }));
  const notes: Note[] = [];
  for (const { url, env } of [{ url: otlp, env: process.env }, ...installed]) {
    if (url === undefined) continue;
    const own = process.env;
    try {
      // An installed gateway has the headers and certificates of the environment that installed it.
      process.env = { ...env };
      const endpoint = endpointOf(otlpOptionsOf(url, { tracePer: "run" }));
      const { origin, pathname } = endpoint.url;
      notes.push(
        await checkCollector(endpoint, commandLine(["curl", "-v", "--json", "{}", origin + pathname])),
      );
    } catch (error) {
      notes.push(
        fail("collector_unreachable", messageOf(error), "turnscope install all --otlp http://localhost:4318"),
      );
    } finally {
      process.env = own;
    }
  }
  return notes;
}

function render(findings: readonly Finding[]): string {
  const lines = findings.flatMap(({ subject, status, cause, fix }, index) => [
    ...(findings[index - 1]?.subject === subject ? [] : [subject]),
    `  ${status.padEnd(4)}  ${cause}`,
    ...(fix ? [`        $ ${fix}`] : []),
  ]);
  const countOf = (status: string): number => findings.filter((finding) => finding.status === status).length;
  return `${lines.join("\n")}\n\n${counted(countOf("fail"), "failure")}, ${counted(countOf("warn"), "warning")}\n`;
}
