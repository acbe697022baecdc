import { execFileSync } from "node:child_process";
import { mkdirSync, realpathSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { scratch } from "../cli/running.ts";

/** A git repository whose one commit holds `files`. */
export function project(files: Record<string, string> = {}, name = "repo") {
  const root = join(realpathSync(scratch()), name);
  mkdirSync(root);
  const git = (...args: string[]): string =>
    execFileSync("git", ["-c", "user.name=t", "-c", "user.email=t@example.com", ...args], {
      cwd: root,
      encoding: "utf8",
      env: { PATH: process.env.PATH },
    });
  function write(more: Record<string, string>): void {
    for (const [path, content] of Object.entries(more)) {
      mkdirSync(dirname(join(root, path)), { recursive: true });
      writeFileSync(join(root, path), content);
    }
  }
  git("init", "--quiet", "--initial-branch=main");
  write(files);
  git("add", ".");
  git("commit", "--quiet", "--allow-empty", "--message=base");
  return { root, git, write };
}

export const shell = (id: string, script: string, baseEligible = true) => ({
  id,
  command: "sh",
  args: ["-c", script],
  baseEligible,
});
