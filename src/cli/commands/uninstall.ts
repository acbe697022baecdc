import type { Command } from "commander";
import { planUninstall } from "../../wiring/setup/uninstall.ts";
import { agentArgument, choose, doAndTell } from "../setup-work.ts";

export function define(command: Command): void {
  command
    .addArgument(agentArgument())
    .option("--dry-run", "show what would be done, and do nothing")
    .option("--json", "list the changes as JSON")
    .action((agent: string) => doAndTell(planUninstall(...choose(agent)), command.opts()));
}
