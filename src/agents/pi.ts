/** pi loads our folder as an extension. Of two copies the first stays, and `-e` comes before any other. */
import { existsSync, readFileSync, realpathSync } from "node:fs";
import { delimiter, join } from "node:path";
import { pathToFileURL } from "node:url";
import { jsonFile, SEAL } from "./files/seal.ts";
import { RELAUNCHER } from "./pi-extension/nesting.ts";
import { commandLine, quoted } from "./shell.ts";
import type { Files, Wiring } from "./wiring.ts";

export const EXTENSION_FILE = "index.js";

/** These count only as the first argument, and start no session. */
const SUBCOMMANDS = ["install", "remove", "uninstall", "update", "list", "config", "auth", "mcp"];

/** A tool starts another pi by its name or by this pi's own script. Both ways must load the extension. */
function relaunchers(program: string, extension: string): Files {
  const script = existsSync(program) ? realpathSync(program) : program;
  return {
    "bin/pi": `#!/bin/sh
case $1 in ${SUBCOMMANDS.join(" | ")}) exec ${quoted(program)} "$@" ;; esac
exec ${commandLine([program, "-e", extension])} "$@"
`,
    [RELAUNCHER]: `const isSubcommand = ${JSON.stringify(SUBCOMMANDS)}.includes(process.argv[2]);
process.argv.splice(1, 1, ${JSON.stringify(script)}, ...(isSubcommand ? [] : ["-e", ${JSON.stringify(extension)}]));
await import(${JSON.stringify(pathToFileURL(script))});
`,
  };
}

export const pi: Wiring = {
  name: "pi",
  command: "pi",
  npmPackage: "@earendil-works/pi-coding-agent",
  needsCurl: false,
  versions: { oldest: "0.84.0", verified: "1.11.0" },
  folder: "extensions/turnscope",
  files() {
    // A copy, because pi will not start if an extension imports a package that has since been removed.
    const bundle = readFileSync(new URL("../../dist/agents/turnscope-pi.js", import.meta.url), "utf8");
    return { "package.json": jsonFile({ type: "module" }), [EXTENSION_FILE]: `// ${SEAL}\n${bundle}` };
  },
  launch(args, { folder, program, env }) {
    if (SUBCOMMANDS.includes(args[0] ?? "")) return { args };
    const extension = join(folder, EXTENSION_FILE);
    return {
      args: ["-e", extension, ...args],
      env: { PATH: [join(folder, "bin"), env.PATH].filter(Boolean).join(delimiter) },
      programs: relaunchers(program, extension),
    };
  },
};
