/** Where a gateway of the command line listens: on a Unix socket, a port, or both. */
import { once } from "node:events";
import { rmSync } from "node:fs";
import type { RequestListener, Server } from "node:http";
import type { AddressInfo } from "node:net";
import { dirname } from "node:path";
import { messageOf } from "../core/diagnostics.ts";
import { privateDirectory } from "../state/directory.ts";
import { listenBeside, pendingSocketPath } from "../state/socket.ts";

export interface Addresses {
  readonly socket?: string;
  /** 0 picks a free one. */
  readonly port?: number;
  readonly host?: string;
  /** The one that the gateway does without, with a warning, if it cannot be had. */
  readonly dispensable?: "socket" | "port";
}

/** Longer than any client keeps an idle connection, so that none posts into one that is just closing. */
const KEEP_ALIVE_MS = 120_000;
const LOOPBACK = /^(?:127\.|::1$)/;

export class Listeners {
  port: Server | undefined;
  url: string | undefined;
  /** No other machine can reach it. */
  isLocal = true;
  readonly #servers: Server[] = [];
  #socket: { readonly path: string; readonly publish: () => void } | undefined;
  /** The socket's file, as it is named now. */
  #file: string | undefined;

  async open(
    { socket, port, host = "127.0.0.1", dispensable }: Addresses,
    warn: (text: string) => void,
  ): Promise<void> {
    const tolerate = (kind: Addresses["dispensable"]) => (error: unknown) => {
      if (kind !== dispensable) throw error;
      warn(`not listening on the ${kind}: ${messageOf(error)}`);
    };
    if (port !== undefined) await this.#openPort(port, host).catch(tolerate("port"));
    if (socket !== undefined) await this.#openSocket(socket).catch(tolerate("socket"));
  }

  /** Only the holder of the state directory may call it. */
  serve(listener: RequestListener, onSocket = listener): void {
    for (const server of this.#servers) server.on("request", server === this.port ? listener : onSocket);
    this.#socket?.publish();
    this.#file = this.#socket?.path;
  }

  /** Call it while the state directory is still held, since the next holder's socket has the same path. */
  close(): void {
    if (this.#file !== undefined) rmSync(this.#file, { force: true });
    this.#file = undefined;
    for (const server of this.#servers) server.close();
  }

  disconnect(): void {
    for (const server of this.#servers) server.closeAllConnections();
  }

  async #openPort(port: number, host: string): Promise<void> {
    const server = this.#newServer();
    await once(server.listen(port, host), "listening");
    const bound = server.address() as AddressInfo;
    this.port = server;
    this.url = `http://${bound.family === "IPv6" ? `[${bound.address}]` : bound.address}:${bound.port}`;
    this.isLocal = LOOPBACK.test(bound.address);
  }

  async #openSocket(path: string): Promise<void> {
    privateDirectory(dirname(path));
    this.#socket = { path, publish: await listenBeside(this.#newServer(), path) };
    this.#file = pendingSocketPath(path, process.pid);
  }

  #newServer(): Server {
    // `import` would load all of undici on Node 24.
    const server = process.getBuiltinModule("node:http").createServer({ keepAliveTimeout: KEEP_ALIVE_MS });
    this.#servers.push(server);
    return server;
  }
}
