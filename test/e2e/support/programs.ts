// Finds or installs the programs that end-to-end tests need. Each function returns the program's path.
import { execFileSync } from "node:child_process";
import { existsSync, rmSync } from "node:fs";
import { delimiter, join, resolve } from "node:path";

export const CACHE = resolve(".cache");

/** A program from PATH, or else from its Debian package, which takes root. */
export function systemProgram(program: string, debianPackage = program): string {
  const found = onPath(program);
  if (found) return found;
  install("apt-get", ["update"]);
  install("apt-get", ["install", "--yes", "--no-install-recommends", debianPackage]);
  return onPath(program) ?? fail(`The package ${debianPackage} did not install ${program}.`);
}

/** A conda-forge package's program, installed under .cache/. */
export function condaProgram(name: string, version: string, command = name): string {
  const prefix = join(CACHE, "conda", `${name}-${version}`);
  const program = join(prefix, "bin", command);
  if (!existsSync(program)) {
    const micromamba =
      onPath("micromamba") ?? fail(`Put micromamba on PATH, so that ${name} can be installed.`);
    rmSync(prefix, { recursive: true, force: true });
    const source = ["--override-channels", "--channel", "conda-forge"];
    install(micromamba, ["create", "--yes", "--prefix", prefix, ...source, `${name}=${version}`]);
  }
  return program;
}

/** An npm package's program, installed under .cache/ with nothing else beside it. */
export function npmProgram(name: string, version: string, command: string): string {
  const prefix = join(CACHE, "npm", `${command}-${version}`);
  const program = join(prefix, "node_modules", ".bin", command);
  if (!existsSync(program)) {
    const quiet = ["--no-audit", "--no-fund", "--loglevel=error"];
    install("npm", ["install", "--prefix", prefix, ...quiet, `${name}@${version}`]);
  }
  return program;
}

function onPath(program: string): string | undefined {
  const folders = [...(process.env.PATH ?? "").split(delimiter), "/usr/sbin", "/sbin"];
  return folders.map((folder) => join(folder, program)).find((path) => existsSync(path));
}

function install(command: string, args: string[]): void {
  const env = { ...process.env, DEBIAN_FRONTEND: "noninteractive" };
  execFileSync(command, args, { env, stdio: ["ignore", "ignore", "inherit"] });
}

function fail(message: string): never {
  throw new Error(message);
}
