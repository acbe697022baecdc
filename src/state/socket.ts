/** The gateway's Unix socket. Unlike a port, its place cannot be taken by another program while the gateway is down. */

import { once } from "node:events";
import { chmodSync, lstatSync, mkdtempSync, renameSync, rmSync, symlinkSync } from "node:fs";
import type { Server } from "node:net";
import { basename, dirname, join } from "node:path";
import { statePath } from "./layout.ts";
import { PRIVATE } from "./private-file.ts";

/** What macOS takes. Linux takes four more, and Node 20 cuts a longer path short without a word. */
const MAX_PATH_BYTES = 103;

export const socketPath = (folder: string): string => statePath(folder, "socket");

/** Where the process listens while it is still starting. */
export const pendingSocketPath = (path: string, pid: number): string => `${path}.${pid}`;

/** Gives `use` an address for the path that is short enough, and is good until `use` has ended. */
async function withAddress<Result>(path: string, use: (address: string) => Promise<Result>): Promise<Result> {
  if (Buffer.byteLength(path) <= MAX_PATH_BYTES) return use(path);
  // TMPDIR may be long too.
  const detour = mkdtempSync("/tmp/turnscope-");
  try {
    symlinkSync(dirname(path), join(detour, "to"));
    return await use(join(detour, "to", basename(path)));
  } finally {
    rmSync(detour, { recursive: true, force: true });
  }
}

/** For a client. A socket that is missing, or is another user's, refuses as a stale one does. */
export async function reachSocket<Result>(
  path: string,
  use: (address: string) => Promise<Result>,
): Promise<Result> {
  const stats = lstatSync(path, { throwIfNoEntry: false });
  if (stats?.isSocket() && stats.uid === process.getuid?.()) return withAddress(path, use);
  throw Object.assign(new Error(`${path} is no socket of this user's`), { code: "ECONNREFUSED" });
}

/**
 * Listens beside the path. The function that it gives moves the socket into place, over a stale one, so only the
 * holder of the state directory may call it.
 */
export async function listenBeside(server: Server, path: string): Promise<() => void> {
  const pending = pendingSocketPath(path, process.pid);
  rmSync(pending, { force: true });
  await withAddress(pending, (address) => once(server.listen(address), "listening"));
  chmodSync(pending, PRIVATE);
  return () => renameSync(pending, path);
}
