/**
 * One writer for a state directory. Claims are numbered files, and the highest holds. Taking over from a dead
 * holder means creating the next number, which only one of several contenders can do.
 */
import { existsSync, readdirSync, readlinkSync, rmSync, statSync, truncateSync, utimesSync } from "node:fs";
import { hostname, uptime } from "node:os";
import { join } from "node:path";
import { isObject, parseJson } from "../core/json.ts";
import { privateDirectory, StateError } from "./directory.ts";
import { createFileSync, hasCode, readIfPresent } from "./private-file.ts";

export interface Lock {
  release(): void;
}

export class StateLockedError extends StateError {
  readonly pid: number;

  constructor(state: string, pid: number) {
    super(`The state directory ${state} is in use by process ${pid}.`);
    this.pid = pid;
  }
}

interface Holder {
  readonly pid: number;
  /** The host and container in which `pid` means something. */
  readonly place: string;
  /** Tells the process from a later one with the same pid. */
  readonly birth?: string;
}

const HEARTBEAT_MS = 2000;
/** A holder in another container or host counts as dead after this long without a heartbeat. */
const STALE_MS = 15_000;
const IS_LINUX = process.platform === "linux";

/** Throws `StateLockedError` while another holder lives, in this process or any other. */
export function lockState(state: string): Lock {
  const folder = privateDirectory(state, "lock");
  const claims = (): number[] => claimsIn(folder);
  const pathOf = (claim: number): string => join(folder, String(claim));
  const self: Holder = { pid: process.pid, place: place(), birth: birthOf(process.pid) };
  for (;;) {
    const latest = Math.max(0, ...claims());
    const holder = livingHolder(pathOf(latest));
    if (holder) throw new StateLockedError(state, holder.pid);
    if (!createFileSync(pathOf(latest + 1), JSON.stringify(self))) continue;
    // A contender that was held up may have taken a number that was already used and cleared away.
    if (Math.max(...claims()) !== latest + 1) continue;
    for (const claim of claims()) if (claim <= latest) rmSync(pathOf(claim), { force: true });
    return hold(pathOf(latest + 1));
  }
}

/** The process that holds the state directory now. It changes nothing. */
export function lockHolder(state: string): number | undefined {
  const folder = join(state, "lock");
  return existsSync(folder)
    ? livingHolder(join(folder, String(Math.max(0, ...claimsIn(folder)))))?.pid
    : undefined;
}

function claimsIn(folder: string): number[] {
  return readdirSync(folder).map(Number).filter(Number.isInteger);
}

function hold(path: string): Lock {
  function attempt(change: () => void): void {
    try {
      change();
    } catch {
      // The directory is gone or read-only, which its other writers report.
    }
  }
  const beat = (): void => utimesSync(path, new Date(), new Date());
  const heartbeat = setInterval(attempt, HEARTBEAT_MS, beat).unref();
  return {
    release(): void {
      clearInterval(heartbeat);
      // The emptied file keeps the numbers rising.
      attempt(() => truncateSync(path));
    },
  };
}

function livingHolder(path: string): Holder | undefined {
  const claim = parseJson(readIfPresent(path) ?? "");
  if (!isObject(claim) || !Number.isInteger(claim.pid)) return undefined;
  const holder = claim as unknown as Holder;
  const beatAt = statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;
  const isBeating = Date.now() - beatAt < STALE_MS;
  if (holder.place !== place()) return isBeating ? holder : undefined;
  // Where a birth is not known, this keeps a pid from before the last boot from being taken for the holder.
  if (!IS_LINUX && Date.now() - beatAt > uptime() * 1000) return undefined;
  return exists(holder.pid) && birthOf(holder.pid) === holder.birth ? holder : undefined;
}

function exists(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return hasCode(error, "EPERM");
  }
}

function place(): string {
  return IS_LINUX ? `${hostname()} ${readlinkSync("/proc/self/ns/pid")}` : hostname();
}

/** The boot and the start time of a process that still runs. Only Linux tells them cheaply. */
function birthOf(pid: number): string | undefined {
  const status = IS_LINUX ? readIfPresent(`/proc/${pid}/stat`) : undefined;
  const fields = status?.slice(status.lastIndexOf(")") + 2).split(" ");
  if (!fields || fields[0] === "Z") return undefined;
  return `${readIfPresent("/proc/sys/kernel/random/boot_id")?.trim()} ${fields[19]}`;
}
