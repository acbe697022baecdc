import { messageOf } from "../core/diagnostics.ts";
import { InputError } from "../core/input-error.ts";
import { printable, write } from "./ui/terminal.ts";

export const EXIT = { failed: 1, unusable: 2, signalled: 128 } as const;

/** Ends a command with one plain line. */
export class Failure extends Error {
  readonly exitCode: number;

  constructor(message: string, exitCode: number) {
    super(message);
    this.exitCode = exitCode;
  }
}

export function exitCodeOf(error: unknown): number {
  if (error instanceof Failure) return error.exitCode;
  return error instanceof InputError ? EXIT.unusable : EXIT.failed;
}

export async function exitWith(error: unknown): Promise<never> {
  await write(process.stderr, `turnscope: ${printable(messageOf(error))}\n`).catch(() => {});
  return exit(exitCodeOf(error));
}

/** An open standard input or a hung request would keep the process alive. Queued output goes out first. */
export async function exit(code: number): Promise<never> {
  await Promise.allSettled([write(process.stdout, ""), write(process.stderr, "")]);
  process.exit(code);
}
