import {
  accessSync,
  constants,
  existsSync,
  realpathSync,
  renameSync,
  rmSync,
  type Stats,
  statSync,
} from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { messageOf } from "../core/diagnostics.ts";
import { InputError } from "../core/input-error.ts";

export type InputFile = { readonly stats: Stats };

/** A file that a batch command writes once. */
export interface OutputFile {
  /** Where to write. It is a new file beside the target when there is something to lose. */
  readonly path: string;
  /**
   * With `complete`, what was written becomes the target. Without it, or if nothing was, an earlier file stays as it
   * is. Gives what the user should be told of the earlier file.
   */
  settle(complete: boolean): string | undefined | Promise<string | undefined>;
}

/** Refuses a path whose content would be lost. Touches nothing on disk. */
export function claimFile(
  target: string,
  overwrite: boolean | undefined,
  inputs: readonly InputFile[],
): OutputFile {
  const existing = statSync(target, { throwIfNoEntry: false });
  if (existing) refuseInput(target, existing, inputs);
  if (!existing?.isFile() || existing.size === 0) {
    return {
      path: target,
      settle(complete): undefined {
        if (!complete && !existing && statSync(target, { throwIfNoEntry: false })?.size === 0) rmSync(target);
      },
    };
  }
  refuseLoss(target, overwrite);
  const real = realpathSync(target);
  const path = `${real}.${process.pid}-${Date.now()}.tmp`;
  return {
    path,
    settle(complete): string | undefined {
      if (complete && statSync(path, { throwIfNoEntry: false })?.size) return void renameSync(path, real);
      rmSync(path, { force: true });
      return complete ? nothingWritten(target) : undefined;
    },
  };
}

export const nothingWritten = (target: string): string =>
  `There was nothing to write, so ${target} stays as it was.`;

export function refuseLoss(target: string, overwrite: boolean | undefined): void {
  if (!overwrite) throw new InputError(`${target} is not empty; pass --overwrite to replace it`);
}

/** One name for a file, however it is reached, and whether or not it exists yet. */
export function fileId(target: string): string {
  if (target === "-") return "stdout";
  const path = resolve(target);
  const existing = statSync(path, { throwIfNoEntry: false });
  if (existing) return existing.isFile() ? realpathSync(path) : path;
  return join(realpathSync(dirname(path)), basename(path));
}

/** Compares the files themselves, so that links and redirections are caught too. */
export function refuseInput(name: string, output: Stats, inputs: readonly InputFile[]): void {
  if (output.isFile() && inputs.some(({ stats }) => stats.dev === output.dev && stats.ino === output.ino)) {
    throw new InputError(`${name} is also an input; write the output elsewhere`);
  }
}

/** The full path of a file that a gateway will be able to write. */
export function writableFile(given: string): string {
  if (given === "-") throw new InputError("an installed gateway has no standard output; name a file");
  const path = resolve(given);
  try {
    if (statSync(path, { throwIfNoEntry: false })?.isDirectory()) throw new Error("it is a folder");
    accessSync(existsSync(path) ? path : dirname(path), constants.W_OK);
  } catch (error) {
    throw new InputError(`cannot write ${given}: ${messageOf(error)}`);
  }
  return path;
}
