import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { onTestFinished } from "vitest";

export const CLI = resolve("dist/bundle/turnscope.cjs");

export interface Result {
  code: number | null;
  stdout: string;
  stderr: string;
}

/** Starts the built CLI, with none of the developer's own settings. */
export function start(
  args: string[],
  env: NodeJS.ProcessEnv = {},
  cwd?: string,
): { child: ChildProcessWithoutNullStreams; result: Promise<Result> } {
  // With no HOME, the default state directory would be the developer's own.
  const own = env.HOME || env.XDG_STATE_HOME ? {} : { XDG_STATE_HOME: scratch() };
  const child = spawn(process.execPath, [CLI, ...args], { env: { ...own, ...env }, cwd });
  onTestFinished(() => void child.kill("SIGKILL"));
  const output = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"] as const) {
    child[name].setEncoding("utf8").on("data", (text) => {
      output[name] += text;
    });
  }
  // A command may rightly end before it has read its input.
  child.stdin.on("error", () => {});
  return { child, result: once(child, "close").then(([code]) => ({ code, ...output })) };
}

export function turnscope(
  args: string[],
  stdin: string | Buffer = "",
  env?: NodeJS.ProcessEnv,
): Promise<Result> {
  const { child, result } = start(args, env);
  child.stdin.end(stdin);
  return result;
}

/** A folder that is removed when the test ends. */
export function scratch(): string {
  const folder = mkdtempSync(join(tmpdir(), "turnscope-test-"));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

export const CLAUDE = "fixtures/claude-code/05-stop-hook-reentry/hooks.jsonl";
export const CODEX = "fixtures/codex/05-stop-reentry/hooks.jsonl";
export const PI = "fixtures/pi/03-retry/hooks.jsonl";

export function eventsOf(atof: string) {
  return atof
    .split("\n")
    .filter(Boolean)
    .map((line) => JSON.parse(line));
}
