/** Codex has no http hooks, so every event gets the command. */

import type { Launch, LaunchContext, Wiring } from "../../../core/agent/wiring.ts";
import { editData, valueAt } from "../../../wiring/files/edits.ts";
import { inlineToml, readToml } from "../../../wiring/files/toml-text.ts";
import { commandHandler, scriptFiles } from "../../../wiring/hook-command.ts";
import { additions, FOLDER, trustKey } from "./hooks.ts";
import { addHooks, CodexSettings, removeHooks } from "./settings.ts";

/** The name under which Codex keeps the trust of hooks from `-c`. */
const FLAGS_FILE = "/<session-flags>/config.toml";

/**
 * A later `-c hooks...` replaces an earlier one, so the user's own are taken out to be joined with ours. Their
 * other overrides move to the front, since in 0.143 any `-c` after a subcommand drops all those before it.
 */
function takeOverrides(args: readonly string[]): { settings: object; rest: string[] } {
  const settings = {};
  const overrides: string[] = [];
  const rest: string[] = [];
  for (let at = 0; at < args.length; at++) {
    const arg = args[at] as string;
    if (arg === "--") return { settings, rest: [...overrides, ...rest, ...args.slice(at)] };
    const isApart = arg === "-c" || arg === "--config";
    const override = isApart ? args[at + 1] : /^(?:-c=?|--config=)(.*)/s.exec(arg)?.[1];
    const [, key, value] = /^\s*([\w-]+(?:\.[^=]*?)?)\s*=(.*)/s.exec(override ?? "") ?? [];
    if (key === undefined) {
      rest.push(arg);
      continue;
    }
    if (isApart) at++;
    if (key.split(".")[0] !== "hooks") {
      overrides.push("-c", override as string);
      continue;
    }
    const parsed = readToml(`value = ${value}`, `the value of -c ${key}`).value as object;
    editData(settings, { op: "add", path: key.split("."), value: parsed });
  }
  return { settings, rest: [...overrides, ...rest] };
}

function launch(args: readonly string[], { folder, home, gate }: LaunchContext): Launch {
  const { settings, rest } = takeOverrides(args);
  const add = (path: (string | number)[], value: object): void =>
    editData(settings, { op: "add", path: ["hooks", ...path], value });
  const ours = additions(settings, (event) => commandHandler(folder, event, gate));
  for (const { position, handler, trust } of ours) {
    add([position.event, position.group], { hooks: [handler] });
    add(["state", trustKey(FLAGS_FILE, position)], trust);
  }
  for (const key of installedKeys(home)) add(["state", key], { enabled: false });
  return { args: ["-c", `hooks=${inlineToml(valueAt(settings, ["hooks"]))}`, ...rest] };
}

function installedKeys(home: string): string[] {
  try {
    return new CodexSettings(home).ours().flatMap(({ keys }) => keys);
  } catch {
    // Codex reports a broken file better than we can, and loads no hook from it.
    return [];
  }
}

export const wiring: Wiring = {
  command: "codex",
  npmPackage: "@openai/codex",
  needsCurl: true,
  versions: { oldest: "0.143.0", verified: "0.177.4" },
  folder: FOLDER,
  files: (link, folder) => scriptFiles(link, folder, "codex"),
  launch,
  blindSpots: [
    { setting: /^--disable[ =](codex_)?hooks$/, hides: "hooks" },
    { setting: /^(-c|--config)[ =]?features\.(codex_)?hooks\s*=\s*false$/, hides: "hooks" },
    // Its hooks do not say how a command ended. Those of 0.177 do have the tokens.
    { setting: /^--ephemeral$/, hides: ["error"] },
  ],
  settings: { add: addHooks, remove: removeHooks },
};
