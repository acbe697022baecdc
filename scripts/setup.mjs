// Lets every npm command work on a fresh clone: installs when the lockfile is newer, then builds.
import { spawnSync } from "node:child_process";
import { statSync } from "node:fs";

const modified = (path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;
const stale = modified("node_modules/.package-lock.json") < modified("package-lock.json");

function run(command) {
  const { status } = spawnSync(command, { shell: true, stdio: ["ignore", 2, 2] });
  if (status !== 0) process.exit(status ?? 1);
}

if (stale) run("npm ci --include=dev --ignore-scripts --no-audit --no-fund");
run("npm run --silent build");
