#!/usr/bin/env node
/**
 * The `turnscope` program. Finding and compiling modules took longer than a small replay, so it runs a bundle of
 * `main.ts` from compiled code. `scripts/bundle-cli.mjs` builds both as CommonJS, which Node starts sooner.
 */
import { COMMANDS, commandNamedIn } from "./commands.ts";
import { cachingRequire } from "./compile-cache.ts";

const named = commandNamedIn(process.argv);
const command = COMMANDS.find(([name]) => name === named)?.[0] ?? "help";
// These two can be over in an instant, so each has a smaller bundle of its own.
const bundle = command === "help" || command === "replay" ? command : "all";
// What is kept is the code that the first run used, so a command's help must not stand in for its work.
const asksForHelp = process.argv.some((word) => /^(?:help|--help|-h)$/.test(word));
cachingRequire(asksForHelp ? "help" : command)(`../bundle/${bundle}.cjs`);
