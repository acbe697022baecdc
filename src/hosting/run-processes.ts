/** Ends an agent and what it started. Agents give their commands process groups of their own, so no group will do. */
import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { setTimeout } from "node:timers/promises";

interface Process {
  readonly pid: number;
  readonly parent: number;
  readonly environment: string;
}

const GRACE_MS = 2000;
const LOOK_MS = 50;

/** The name of a variable for the agent to inherit. It shows a process to be the agent's once its parent is gone. */
export const newMarker = (): string => `TURNSCOPE_RUN_${randomBytes(8).toString("hex").toUpperCase()}`;

/** Each gets SIGTERM, so that the agent can finish its transcript, and SIGKILL if it is still there after a while. */
export async function endProcesses(marker: string, agent: number | undefined): Promise<void> {
  const deadline = performance.now() + GRACE_MS;
  let told = new Set<number>();
  let family = familyOf(marker, new Set(agent === undefined ? [] : [agent]));
  while (family.size > 0) {
    const isLate = performance.now() > deadline;
    for (const pid of family) if (isLate || !told.has(pid)) signal(pid, isLate ? "SIGKILL" : "SIGTERM");
    if (isLate) return;
    await setTimeout(LOOK_MS);
    told = family;
    family = familyOf(marker, told);
  }
}

/** Parents come before their children, so that the agent does not answer a command's death with another call. */
function familyOf(marker: string, known: ReadonlySet<number>): Set<number> {
  const all = process.platform === "linux" ? fromProc() : fromPs();
  const marked = all.filter(({ environment }) => environment.includes(marker));
  const family = new Set([...all.filter(({ pid }) => known.has(pid)), ...marked].map(({ pid }) => pid));
  for (const member of family) for (const { pid, parent } of all) if (parent === member) family.add(pid);
  return family;
}

/** A slim container has no `ps`. */
function fromProc(): Process[] {
  const read = (pid: number, file: string): string => {
    try {
      return readFileSync(`/proc/${pid}/${file}`, "latin1");
    } catch {
      // It has ended, or is another user's.
      return "";
    }
  };
  return readdirSync("/proc")
    .map(Number)
    .filter((pid) => pid > 0)
    .flatMap((pid) => {
      const [, state, parent] = /^.*\) (\S) (\d+)/s.exec(read(pid, "stat")) ?? [];
      return !state || state === "Z"
        ? []
        : { pid, parent: Number(parent), environment: read(pid, "environ") };
    });
}

function fromPs(): Process[] {
  const table = execFileSync("/bin/ps", ["-AEww", "-o", "pid=,ppid=,command="], { maxBuffer: 2 ** 28 });
  return Array.from(
    String(table).matchAll(/^ *(\d+) +(\d+) (.*)$/gm),
    ([, pid, parent, environment = ""]) => ({
      pid: Number(pid),
      parent: Number(parent),
      environment,
    }),
  );
}

function signal(pid: number, name: NodeJS.Signals): void {
  try {
    process.kill(pid, name);
  } catch {
    // It ended by itself meanwhile.
  }
}
