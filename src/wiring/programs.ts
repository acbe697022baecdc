import { accessSync, constants, existsSync, statSync } from "node:fs";
import { delimiter, resolve } from "node:path";
import { HOOK_SCRIPT, LINK_FILE } from "./link.ts";

/** The full path that a shell would run for `command`, were it not for the stand-in of an outer `run`. */
export function findProgram(command: string, env: NodeJS.ProcessEnv): string | undefined {
  const folders = command.includes("/") ? ["."] : (env.PATH?.split(delimiter).filter(isUsers) ?? []);
  return folders.map((folder) => resolve(folder, command)).find(isExecutable);
}

const isUsers = (folder: string): boolean =>
  ![HOOK_SCRIPT, LINK_FILE].every((name) => existsSync(resolve(folder, "..", name)));

function isExecutable(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}
