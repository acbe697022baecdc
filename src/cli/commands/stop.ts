import type { Command } from "commander";
import { stopGateway } from "../../api/installed.ts";
import { readOnDemand } from "../../wiring/on-demand.ts";
import { write } from "../ui/terminal.ts";

export function define(command: Command): void {
  command
    .option("--state <dir>", "the gateway's state directory, if it is not the installed one")
    .option("--json", "print the result as JSON")
    .action(stop);
}

async function stop(flags: { state?: string; json?: boolean }): Promise<void> {
  const result = await stopGateway(flags);
  const lines = [
    result.stopped ? "The gateway is stopped." : "No gateway was running.",
    result.kept_open && "Open runs carry on at its next start.",
    readOnDemand(result.state) &&
      "The next hook starts it again. To end tracing, run: turnscope uninstall all",
  ];
  await write(process.stdout, `${flags.json ? JSON.stringify(result) : lines.filter(Boolean).join("\n")}\n`);
}
