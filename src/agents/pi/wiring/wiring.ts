/** pi loads our folder as an extension. Of two copies the first stays, and `-e` comes before any other. */

import { readFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import type { Files, LaunchContext, Wiring } from "../../../core/agent/wiring.ts";
import { packageFile } from "../../../core/package-files.ts";
import { jsonFile, SEAL } from "../../../wiring/files/seal.ts";
import { hookScript } from "../../../wiring/hook-command.ts";
import { HOOK_SCRIPT } from "../../../wiring/link.ts";
import { findProgram } from "../../../wiring/programs.ts";
import { commandLine, quoted } from "../../../wiring/shell.ts";
import { PARENT_VARIABLE, RELAUNCHER, SCRIPT_VARIABLE } from "../extension/nesting.ts";

const EXTENSION_FILE = "index.js";

/** These count only as the first argument, and start no session. */
const SUBCOMMANDS = ["install", "remove", "uninstall", "update", "list", "config", "auth", "mcp"];

/** A tool starts another pi by its name or by this pi's own script. Both ways must load the extension. */
function relaunchers({ program, env }: LaunchContext, extension: string): Files {
  // `program` may be a wrapper that itself starts `pi`, and would then start itself for ever.
  const named = findProgram("pi", env);
  return {
    ...(named && {
      "bin/pi": `#!/bin/sh
case $1 in ${SUBCOMMANDS.join(" | ")}) exec ${quoted(named)} "$@" ;; esac
exec ${commandLine([named, "-e", extension])} "$@"
`,
    }),
    [RELAUNCHER]: `import { realpathSync } from "node:fs";
import { pathToFileURL } from "node:url";
const script = realpathSync(process.env.${SCRIPT_VARIABLE} ?? ${JSON.stringify(program)});
const isSubcommand = ${JSON.stringify(SUBCOMMANDS)}.includes(process.argv[2]);
process.argv.splice(1, 1, script, ...(isSubcommand ? [] : ["-e", ${JSON.stringify(extension)}]));
await import(pathToFileURL(script));
`,
  };
}

export const wiring: Wiring = {
  command: "pi",
  npmPackage: "@earendil-works/pi-coding-agent",
  versions: { oldest: "0.84.0", verified: "1.11.0" },
  sessionVariables: ["PI_CODING_AGENT_SESSION_DIR"],
  folder: "extensions/turnscope",
  files(link, folder) {
    // A copy, because pi will not start if an extension imports a package that has since been removed.
    const bundle = readFileSync(packageFile("dist/agents/turnscope-pi.js"), "utf8");
    const head = `// ${SEAL}\nconst WRITTEN_LINK = ${JSON.stringify(link)};\n`;
    return {
      [HOOK_SCRIPT]: hookScript(link, folder, "pi"),
      "package.json": jsonFile({ type: "module" }),
      [EXTENSION_FILE]: head + bundle,
    };
  },
  launch(args, context) {
    const { folder, env } = context;
    if (SUBCOMMANDS.includes(args[0] ?? "")) return { args };
    const extension = join(folder, EXTENSION_FILE);
    return {
      args: ["-e", extension, ...args],
      env: {
        PATH: [join(folder, "bin"), env.PATH].filter(Boolean).join(delimiter),
        // As another pi's subagent it would post to that one's gateway, past this run's policy and outputs.
        ...(env[PARENT_VARIABLE] && { [PARENT_VARIABLE]: "" }),
      },
      programs: relaunchers(context, extension),
    };
  },
};
