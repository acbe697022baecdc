#!/usr/bin/env node
import { createRequire } from "node:module";
import { fileURLToPath } from "node:url";
import { Command, CommanderError } from "commander";
import { COMMANDS } from "./commands.ts";

const { version, description } = createRequire(import.meta.url)("../../package.json");
const program = new Command("turnscope")
  .description(description)
  .version(version)
  .enablePositionalOptions()
  .showHelpAfterError("Add --help for usage.")
  .exitOverride();

// Node 22 and later keep compiled code there, if they may write. Their default folder is shared with other users.
const modules = process.getBuiltinModule("node:module") as { enableCompileCache?(folder: string): void };
modules.enableCompileCache?.(fileURLToPath(new URL("../../.cache/compiled", import.meta.url)));

const [first, second] = process.argv.slice(2);
const wanted = first === "help" ? second : first;
for (const [name, summary, load] of COMMANDS) {
  const command = program.command(name).description(summary);
  if (name === wanted) (await load()).define(command);
}

// Whoever writes learns of a failure from the write itself. Without a listener it would also crash the process.
for (const stream of [process.stdout, process.stderr]) stream.on("error", () => {});

try {
  await program.parseAsync();
} catch (error) {
  if (error instanceof CommanderError) process.exitCode = error.exitCode === 0 ? 0 : 2;
  else await (await import("./exit.ts")).exitWith(error);
}
