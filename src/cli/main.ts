#!/usr/bin/env node
import { createRequire } from "node:module";
import { Command, CommanderError } from "commander";
import { COMMANDS } from "./commands.ts";
import { cacheCompiledCode } from "./compile-cache.ts";

const { version, description } = createRequire(import.meta.url)("../../package.json");
const program = new Command("turnscope")
  .description(description)
  .version(version)
  .enablePositionalOptions()
  .showHelpAfterError("Add --help for usage.")
  .exitOverride();

cacheCompiledCode();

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
