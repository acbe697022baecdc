/** A pi that a tool starts learns from its environment whose subagent it is. */
import { isObject, parseJson } from "../../../core/json.ts";

/** In the folder of a `turnscope run`: a script that starts this pi with the extension loaded. */
export const RELAUNCHER = "pi.mjs";

/** The script that it starts. The command that `run` was given may be a shell wrapper, as pnpm's is. */
export const SCRIPT_VARIABLE = "TURNSCOPE_PI_SCRIPT";

export const PARENT_VARIABLE = "TURNSCOPE_PI_PARENT";
const MAX_CALLS = 16;
const MAX_ARGUMENTS = 4000;

export interface Parent {
  readonly pid: number;
  /** The outermost pi's session. */
  readonly sessionId: string;
  /** The folder of the extension that traces it, so that the child posts to the same gateway. */
  readonly folder: string;
  /** The open tool calls: the start of their arguments as JSON, by id. */
  readonly calls: Readonly<Record<string, string>>;
}

export function inheritedParent(): Parent | undefined {
  const parent = parseJson(process.env[PARENT_VARIABLE] ?? "");
  if (!isObject(parent) || !isObject(parent.calls) || typeof parent.pid !== "number") return undefined;
  try {
    // A program such as tmux keeps the variable long after the pi that started it has gone.
    process.kill(parent.pid, 0);
    return parent.pid === process.pid ? undefined : (parent as unknown as Parent);
  } catch {
    return undefined;
  }
}

/** Parallel calls share one environment. Among them, the one whose arguments hold the prompt started us. */
export function spawningCall({ calls }: Parent, prompt: unknown): string | undefined {
  const ids = Object.keys(calls);
  const ending = JSON.stringify(String(prompt).trim().slice(-40)).slice(1, -1);
  const fitting = ids.length === 1 ? ids : ids.filter((id) => calls[id]?.includes(ending));
  return fitting.length === 1 ? fitting[0] : undefined;
}

/** Keeps the variable in step with the open calls. With none open, a new pi is no subagent of this one. */
export class OpenCalls {
  readonly #inherited = process.env[PARENT_VARIABLE];
  readonly #folder: string;
  readonly #calls = new Map<string, string>();

  constructor(folder: string) {
    this.#folder = folder;
  }

  open(sessionId: string, id: string, args: unknown): void {
    this.#calls.set(id, JSON.stringify(args ?? {}).slice(0, MAX_ARGUMENTS));
    this.#publish(sessionId);
  }

  close(sessionId: string, id: string): void {
    this.#calls.delete(id);
    this.#publish(sessionId);
  }

  #publish(sessionId: string): void {
    // A call that made another, whose id is `<its own>/1`, leaves the starting to that one.
    const open = [...this.#calls];
    const innermost = open.filter(([id]) => !open.some(([other]) => other.startsWith(`${id}/`)));
    const calls = Object.fromEntries(innermost.slice(-MAX_CALLS));
    const parent: Parent = { pid: process.pid, sessionId, folder: this.#folder, calls };
    // Linux starts no program whose environment holds a value past 128 KiB.
    const full = JSON.stringify(parent);
    const bare = { ...parent, calls: Object.fromEntries(Object.keys(calls).map((id) => [id, ""])) };
    const fitting = Buffer.byteLength(full) < 2 ** 15 ? full : JSON.stringify(bare);
    const value = open.length > 0 ? fitting : this.#inherited;
    if (value === undefined) delete process.env[PARENT_VARIABLE];
    else process.env[PARENT_VARIABLE] = value;
  }
}
