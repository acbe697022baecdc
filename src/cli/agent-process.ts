/** Runs the agent as if the user had started it. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import type { Server } from "node:net";
import { constants } from "node:os";
import { isatty } from "node:tty";
import { EXIT, exit } from "./exit.ts";

export interface Ending {
  readonly code: number | null;
  readonly signal: NodeJS.Signals | null;
}

const FROM_KEYBOARD = ["SIGINT", "SIGQUIT"] as const;
const PASSED_ON = [...FROM_KEYBOARD, "SIGTERM", "SIGHUP", "SIGUSR2"] as const;

/**
 * Signals go on being caught after the agent's end, so that one more Ctrl-C does not cut the trace short.
 * The agent inherits `port`. If we are killed, no other program can then take it and get the agent's keys.
 */
export async function runAgent(
  program: string,
  args: readonly string[],
  env: NodeJS.ProcessEnv,
  port?: Server,
): Promise<Ending> {
  // `spawn` takes no server, and a server has no public descriptor.
  const held = port ? [(port as unknown as { _handle: { fd: number } })._handle.fd] : [];
  const child = spawn(program, args, { stdio: ["inherit", "inherit", "inherit", ...held], env });
  // A terminal signals the agent itself, and a second Ctrl-C means "quit" to an agent.
  const heardDirectly: readonly string[] = [0, 1, 2].some(isatty) ? FROM_KEYBOARD : [];
  for (const signal of PASSED_ON) {
    process.on(signal, () => heardDirectly.includes(signal) || child.kill(signal));
  }
  const [code, signal] = await once(child, "exit");
  return { code, signal };
}

/** A shell ends a loop only if its command died of the signal, so that is how we end too. */
export async function endLike({ code, signal }: Ending): Promise<never> {
  if (signal === null) return exit(code ?? EXIT.failed);
  if (["SIGINT", "SIGTERM", "SIGHUP", "SIGKILL"].includes(signal)) {
    process.removeAllListeners(signal).once("exit", () => process.kill(process.pid, signal));
  }
  return exit(EXIT.signalled + constants.signals[signal]);
}
