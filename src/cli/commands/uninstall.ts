import type { Command } from "commander";
import { type Change, readText } from "../../wiring/files/changes.ts";
import { onDemandPaths, readOnDemand } from "../../wiring/on-demand.ts";
import { agentArgument, carryOut, installations, statesOf } from "../setup-work.ts";

export function define(command: Command): void {
  command
    .addArgument(agentArgument())
    .option("--dry-run", "show what would be done, and do nothing")
    .option("--json", "list the changes as JSON")
    .action(uninstall);
}

async function uninstall(agent: string, flags: { dryRun?: boolean; json?: boolean }): Promise<void> {
  const chosen = installations(agent);
  const plans = chosen.map((installation) => ({
    name: installation.wiring.name,
    ...installation.uninstall(),
  }));
  const others = installations().filter((other) => !chosen.some(({ wiring }) => wiring === other.wiring));
  const stillUsed = statesOf(others.map(({ link }) => link));
  // An agent that has moved to `--gateway` may have left a gateway of ours running.
  const states = [...new Set(chosen.flatMap(({ link }) => link?.notes ?? []))].filter(
    (state) => !stillUsed.includes(state) && readOnDemand(state),
  );
  // Without its settings the gateway stops, and no hook can start it again.
  const stops = states.map((state): Change => {
    const path = onDemandPaths(state).settings;
    return { path, before: readText(path), after: undefined };
  });
  await carryOut(
    {
      changes: [...plans.flatMap(({ changes }) => changes), ...stops],
      states,
      results: [
        ...plans.map(
          ({ name, changes }) => `${name}: ${changes.length > 0 ? "uninstalled" : "not installed"}`,
        ),
        ...states.map((state) => `The gateway is stopped. Its traces and journal stay in ${state}.`),
      ],
      warnings: plans.flatMap(({ kept }) =>
        kept.map((path) => `Kept ${path}, which was edited or is not Turnscope's.`),
      ),
      finish(): string[] {
        for (const plan of plans) plan.tidy();
        return [];
      },
    },
    flags,
  );
}
