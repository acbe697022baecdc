/** The base, in a work tree of its own that has no way back to the candidate. */
import { execFile } from "node:child_process";
import { mkdtemp, realpath, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { basename, delimiter, join, relative, resolve } from "node:path";
import { promisify } from "node:util";
import { messageOf } from "../core/diagnostics.ts";
import { InputError } from "../core/input-error.ts";
import { type Checkout, namesCheckout } from "./checkout.ts";

/** The base does not exist, or cannot be checked out. */
export class BaseError extends InputError {}

export interface BaseCheckout {
  /** The same folder of the project as the candidate's `cwd`. */
  readonly cwd: string;
  readonly env: NodeJS.ProcessEnv;
  remove(): Promise<void>;
}

/** Git gives these to its hooks. They would make it write the base into the candidate's index. */
const GIT_PLACES = /^GIT_(?:DIR|COMMON_DIR|WORK_TREE|INDEX_FILE|PREFIX)$/;

function variables(): [name: string, value: string | undefined][] {
  return Object.entries(process.env).filter(([name]) => !GIT_PLACES.test(name));
}

async function git({ root }: Checkout, ...args: string[]): Promise<string> {
  const options = { cwd: root, env: Object.fromEntries(variables()) };
  try {
    const { stdout } = await promisify(execFile)("git", ["-c", "core.hooksPath=/dev/null", ...args], options);
    return stdout.trim();
  } catch (error) {
    throw new BaseError((error as { stderr?: string }).stderr?.trim() || messageOf(error));
  }
}

/** Pins a ref to its commit, since an agent that commits would move it. */
export function resolveBase(checkout: Checkout, ref: string): Promise<string> {
  return git(checkout, "rev-parse", "--verify", "--end-of-options", `${ref}^{commit}`).catch((error) => {
    throw new BaseError(`The base ${ref} is not a commit of ${checkout.root} (${messageOf(error)})`);
  });
}

export async function checkOutBase(candidate: Checkout, commit: string): Promise<BaseCheckout> {
  // Tools look upward for a manifest and for modules, and would find the candidate's.
  const parent = namesCheckout(candidate)(resolve(tmpdir())) ? "/tmp" : tmpdir();
  const folder = await realpath(await mkdtemp(join(parent, "turnscope-base-")));
  const root = join(folder, basename(candidate.root));
  async function remove(): Promise<void> {
    await rm(folder, { recursive: true, force: true, maxRetries: 3 }).catch(async () => {
      // Some tools, such as Go, leave read-only folders.
      await promisify(execFile)("chmod", ["-R", "u+rwx", folder]);
      await rm(folder, { recursive: true, force: true });
    });
    // It fails only for a work tree that was never added.
    await git(candidate, "worktree", "remove", "--force", root).catch(() => {});
  }
  try {
    await git(candidate, "worktree", "add", "--quiet", "--detach", root, commit);
  } catch (error) {
    await remove();
    throw error;
  }
  return { cwd: join(root, relative(candidate.root, candidate.cwd)), env: envWithout(candidate), remove };
}

/** `npm run` and virtual environments put the candidate on PATH and in variables of their own. */
function envWithout(candidate: Checkout): NodeJS.ProcessEnv {
  const isCandidate = namesCheckout(candidate);
  return Object.fromEntries(
    variables().flatMap(([name, value = ""]) => {
      const entries = name.endsWith("PATH") ? value.split(delimiter) : [value];
      const kept = entries.filter((entry) => !isCandidate(entry));
      return kept.length > 0 ? [[name, kept.join(delimiter)]] : [];
    }),
  );
}
