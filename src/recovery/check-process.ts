import { spawn } from "node:child_process";
import { once } from "node:events";
import { messageOf } from "../core/diagnostics.ts";
import { hasCode } from "../state/private-file.ts";
import type { Check } from "./plan.ts";

/** One run of a check, in one checkout. */
export interface Execution {
  readonly ending: "exited" | "killed" | "timeout" | "unstarted";
  readonly exitCode: number | null;
  /** The ending in words, such as `exit code 1`. */
  readonly reason: string;
  readonly durationMs: number;
  /** The end of what it wrote to standard output and error. */
  readonly output: string;
}

export interface Surroundings {
  readonly cwd: string;
  readonly env: NodeJS.ProcessEnv;
  /** For a check that names none. */
  readonly timeoutMs: number;
  readonly signal?: AbortSignal;
}

const KEPT_OUTPUT = 16_384;
/** A process that has left the group can hold the pipes open for ever. */
const DRAIN_MS = 1000;

/** Runs a check in a process group of its own, which ends with it. Rejects only when `signal` aborts. */
export async function runCheck(check: Check, surroundings: Surroundings): Promise<Execution> {
  surroundings.signal?.throwIfAborted();
  const began = performance.now();
  const execution = await execute(check, surroundings).catch((error: unknown) => ({
    ending: "unstarted" as const,
    exitCode: null,
    reason: `could not start: ${whyUnstarted(check, error)}`,
    output: "",
  }));
  surroundings.signal?.throwIfAborted();
  return { ...execution, durationMs: Math.round(performance.now() - began) };
}

async function execute(check: Check, surroundings: Surroundings): Promise<Omit<Execution, "durationMs">> {
  const { command, args = [], timeoutMs = surroundings.timeoutMs } = check;
  const { cwd, signal } = surroundings;
  const env = { ...surroundings.env, PWD: cwd };
  const child = spawn(command, args, { cwd, env, detached: true, stdio: ["ignore", "pipe", "pipe"] });
  await once(child, "spawn");

  const output = tailOf(child.stdout, child.stderr);
  const kill = (): void => killGroup(child.pid as number, "SIGKILL");
  let isLate = false;
  let timer = setTimeout(() => {
    isLate = true;
    kill();
  }, timeoutMs);
  signal?.addEventListener("abort", kill);
  if (signal?.aborted) kill();
  child.on("exit", () => {
    clearTimeout(timer);
    signal?.removeEventListener("abort", kill);
    kill();
    timer = setTimeout(() => [child.stdout.destroy(), child.stderr.destroy()], DRAIN_MS);
  });
  const [exitCode, killer] = await once(child, "close");
  clearTimeout(timer);
  const [ending, reason] = isLate
    ? (["timeout", `timed out after ${timeoutMs / 1000} s`] as const)
    : killer
      ? (["killed", `killed by ${killer}`] as const)
      : (["exited", `exit code ${exitCode}`] as const);
  return { ending, exitCode: isLate ? null : exitCode, reason, output: output() };
}

/** Reads the streams, and gives their last lines on demand. */
export function tailOf(...streams: NodeJS.ReadableStream[]): () => string {
  let text = "";
  for (const stream of streams) {
    stream.setEncoding("utf8").on("data", (more: string) => {
      text = (text + more).slice(-KEPT_OUTPUT - 1);
    });
  }
  // Half a secret would escape masking, so a cut takes the whole word.
  return () => (text.length > KEPT_OUTPUT ? text.replace(/^\S*/, "…") : text);
}

export function killGroup(pid: number, signal: NodeJS.Signals): void {
  try {
    process.kill(-pid, signal);
  } catch {
    // No process of the group is left.
  }
}

function whyUnstarted({ command }: Check, error: unknown): string {
  if (!hasCode(error, "ENOENT")) return messageOf(error);
  const hint = /\s/.test(command) ? " (no shell splits a command, so its arguments belong in args)" : "";
  return `there is no program ${JSON.stringify(command)}${hint}`;
}
