/** Finds the gateway: by the link in the extension's folder, or else where `turnscope serve` is by default. */
import { execFile, execFileSync } from "node:child_process";
import { join } from "node:path";
import { defaultStateDirectory } from "../../state/directory.ts";
import { readIfPresent } from "../../state/private-file.ts";
import { tokenPath } from "../../state/token.ts";
import {
  DEFAULT_PORT,
  HOOK_SCRIPT,
  LINK_FILE,
  type Link,
  POST_TIMEOUT_SECONDS,
  REPOSITORY_ATTRIBUTE,
} from "../link.ts";
import { readOnDemand } from "../on-demand.ts";
import { Gate } from "./gate.ts";
import { Outbox } from "./outbox.ts";
import { transportTo } from "./transport.ts";

export interface Connection {
  readonly link: Link;
  readonly outbox: Outbox;
  readonly gate: Gate;
}

/** pi rebuilds its extensions for each session and reload. Their posts must still share one queue. */
const connections = new Map<string, Connection>();

export function connect(folder: string): Connection {
  const link = readLink(folder);
  const key = JSON.stringify(link);
  const connection = connections.get(key) ?? open(link);
  connections.set(key, connection);
  return connection;
}

function open(link: Link): Connection {
  const { start } = link;
  const send = transportTo(link);
  const revive = start && (() => succeeds(start));
  const outbox = new Outbox({
    send: async (post, timeoutMs) => gate.hear(await send(post, timeoutMs)),
    timeoutMs: POST_TIMEOUT_SECONDS * 1000,
    revive,
  });
  const gate: Gate = new Gate({ settings: link.gate, send, outbox, revive });
  return { link, outbox, gate };
}

export function readLink(folder: string): Link {
  const written = readIfPresent(join(folder, LINK_FILE));
  if (written !== undefined) return JSON.parse(written);
  const state = defaultStateDirectory();
  const port = readOnDemand(state)?.port ?? DEFAULT_PORT;
  const token = process.env.TURNSCOPE_TOKEN ?? readIfPresent(tokenPath(state));
  return { url: `http://127.0.0.1:${port}`, token: token?.trim() };
}

function succeeds([command = "", ...args]: readonly string[]): Promise<boolean> {
  return new Promise((resolve) => execFile(command, args, (error) => resolve(!error)));
}

export function repositoryAttributes(folder: string, cwd: string): Record<string, string> {
  const name = execFileSync("/bin/sh", [join(folder, HOOK_SCRIPT), "repository"], { cwd, encoding: "utf8" });
  return name ? { [REPOSITORY_ATTRIBUTE]: name } : {};
}
