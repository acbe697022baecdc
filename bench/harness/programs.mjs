// The programs that the benchmark runs. Each is installed on first use, as for the end-to-end tests.
import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { buildSync } from "esbuild";

export const inRepository = (path) => fileURLToPath(new URL(`../../${path}`, import.meta.url));

// Node 20 cannot import TypeScript.
const outfile = inRepository(".cache/bench/programs.mjs");
buildSync({ entryPoints: [inRepository("test/e2e/support/programs.ts")], outfile, format: "esm" });
const { CACHE, condaProgram, npmProgram, systemProgram } = await import(pathToFileURL(outfile));

/** The peer needs Node 24, and both sides of a ratio must run on the same one. */
export const NODE =
  Number.parseInt(process.versions.node, 10) >= 24
    ? process.execPath
    : condaProgram("nodejs", "24.16.0", "node");
// On an older Node, npm leaves out the peer's native part.
process.env.PATH = `${dirname(NODE)}:${process.env.PATH}`;

export const GNU_TIME = systemProgram("time");

export const script = (path, ...args) => [NODE, inRepository(path), ...args];
export const BIN = "dist/bundle/turnscope.cjs";
export const turnscope = (...args) => script(BIN, ...args);
export const ccusage = () => npmProgram("ccusage", "20.0.24", "ccusage");
export const chromium = () => process.env.CHROMIUM ?? systemProgram("chromium");

/** The folder from which `nemo-relay-node` can be required. */
export function relayFolder() {
  const folder = join(CACHE, "npm", "relay-0.9.2");
  if (!existsSync(join(folder, "node_modules", "nemo-relay-node")))
    npmProgram("nemo-relay-node", "0.9.2", "relay");
  return folder;
}
