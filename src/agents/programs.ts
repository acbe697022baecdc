import { accessSync, constants, statSync } from "node:fs";
import { delimiter, resolve } from "node:path";

/** The full path that a shell would run for `command`. */
export function findProgram(command: string, env: NodeJS.ProcessEnv): string | undefined {
  const folders = command.includes("/") ? ["."] : (env.PATH?.split(delimiter) ?? []);
  return folders.map((folder) => resolve(folder, command)).find(isExecutable);
}

function isExecutable(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}
