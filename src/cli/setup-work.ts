/** What `install` and `uninstall` have in common: their argument, and the applying and telling of changes. */
import { homedir } from "node:os";
import { Argument } from "commander";
import { AGENT_NAMES, agentHome } from "../transcripts/homes.ts";
import type { Surroundings } from "../wiring/doctor/finding.ts";
import { applyChanges, type Change } from "../wiring/files/changes.ts";
import { Installation } from "../wiring/installation.ts";
import type { Link } from "../wiring/link.ts";
import { onDemandPaths } from "../wiring/on-demand.ts";
import { WIRINGS } from "../wiring/wirings.ts";
import { awaitStop, runningGateway } from "./on-demand-setup.ts";
import { printable, write } from "./ui/terminal.ts";

export const agentArgument = (): Argument => new Argument("<agent>").choices([...AGENT_NAMES, "all"]);

export function installations(agent = "all"): Installation[] {
  const wirings = WIRINGS.filter(({ name }) => agent === "all" || name === agent);
  return wirings.map((wiring) => new Installation(wiring, agentHome(wiring.name)));
}

/** The state directories of the gateways that these links start. */
export const statesOf = (links: readonly (Link | undefined)[]): string[] => [
  ...new Set(links.flatMap((link) => (link?.start && link.notes ? [link.notes] : []))),
];

export const surroundings = (): Surroundings => ({ cwd: process.cwd(), userHome: homedir() });

export interface Work {
  readonly changes: readonly Change[];
  /** The state directories whose gateway may be affected. */
  readonly states: readonly string[];
  readonly results: readonly string[];
  readonly warnings: readonly string[];
  /** Runs once the changes are made, and gives further warnings. */
  finish?(): string[];
}

const verbOf = ({ before, after }: Change): string =>
  after === undefined ? "remove" : before === undefined ? "create" : "change";

export async function carryOut(
  work: Work,
  flags: { dryRun?: boolean; json?: boolean; quiet?: boolean },
): Promise<void> {
  const { changes, results } = work;
  const warnings = [...work.warnings];
  if (!flags.dryRun) {
    const affected = work.states.filter((state) =>
      changes.some(({ path }) => path === onDemandPaths(state).settings),
    );
    const gateways = affected.map((state) => ({ state, ...runningGateway(state) }));
    applyChanges(changes);
    warnings.push(...(work.finish?.() ?? []));
    for (const { state, pid, isOnDemand } of gateways) if (pid && isOnDemand) await awaitStop(state, pid);
  }
  if (flags.json) {
    const listed = changes.map((change) => ({ action: verbOf(change), path: change.path }));
    return write(
      process.stdout,
      `${JSON.stringify({ dry_run: flags.dryRun === true, changes: listed, warnings })}\n`,
    );
  }
  const planned = changes.map((change) => `Would ${verbOf(change)} ${change.path}`);
  const said = flags.dryRun
    ? planned.length > 0
      ? planned
      : ["Nothing would change."]
    : flags.quiet
      ? []
      : results;
  await write(process.stdout, said.map((line) => `${printable(line)}\n`).join(""));
  await write(process.stderr, warnings.map((line) => `warning: ${printable(line)}\n`).join(""));
}
