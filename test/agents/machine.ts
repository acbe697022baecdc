// A scratch home and PATH for the built CLI, with stand-ins for the agents.
import { once } from "node:events";
import {
  existsSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  realpathSync,
  writeFileSync,
} from "node:fs";
import { createServer, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";
import { dirname, join, relative } from "node:path";
import { onTestFinished, vi } from "vitest";
import { type Result, scratch, start } from "../cli/running.ts";

export class Machine {
  readonly root = realpathSync(scratch());
  readonly home = join(this.root, "home");
  readonly project = join(this.root, "project");
  readonly state = join(this.root, "state");
  readonly env: NodeJS.ProcessEnv = {
    HOME: this.home,
    TURNSCOPE_STATE: this.state,
    PATH: join(this.root, "bin"),
  };

  constructor() {
    for (const folder of [this.home, this.project]) mkdirSync(folder);
    this.program("curl", "");
  }

  /** Paths are from the home directory. */
  path(name: string): string {
    return join(this.home, name);
  }

  write(name: string, content: string | object, mode?: number): string {
    mkdirSync(dirname(this.path(name)), { recursive: true });
    writeFileSync(this.path(name), typeof content === "string" ? content : JSON.stringify(content), { mode });
    return this.path(name);
  }

  read(name: string): string {
    return readFileSync(this.path(name), "utf8");
  }

  edit(name: string, change: (text: string) => string): void {
    this.write(name, change(this.read(name)));
  }

  /** Puts a Node script on the PATH. */
  program(name: string, script: string): void {
    this.write(`../bin/${name}`, `#!${process.execPath}\n${script}`, 0o755);
  }

  start(...args: string[]): ReturnType<typeof start> {
    return start(args, this.env, this.project);
  }

  turnscope(...args: string[]): Promise<Result> {
    const { child, result } = this.start(...args);
    child.stdin.end();
    return result;
  }

  /** Runs library code in this process, with only this machine's environment, in its project. */
  async within<T>(work: () => Promise<T>): Promise<T> {
    const cwd = process.cwd();
    for (const name of Object.keys({ ...process.env, ...this.env })) vi.stubEnv(name, this.env[name]);
    process.chdir(this.project);
    try {
      return await work();
    } finally {
      process.chdir(cwd);
      vi.unstubAllEnvs();
    }
  }

  /** Every entry under `folder`: a file's mode and content, a link's target, or just a folder. */
  snapshot(folder = this.home): Record<string, string> {
    const entries: Record<string, string> = {};
    for (const name of existsSync(folder) ? readdirSync(folder) : []) {
      const path = join(folder, name);
      const stats = lstatSync(path);
      const key = relative(this.home, path);
      if (stats.isDirectory()) Object.assign(entries, { [key]: "folder" }, this.snapshot(path));
      else
        entries[key] = stats.isFile()
          ? `${(stats.mode & 0o777).toString(8)} ${readFileSync(path)}`
          : readlinkSync(path);
    }
    return entries;
  }
}

/** Listens on a free port until the test ends. */
export async function listening(
  listener?: RequestListener,
): Promise<{ url: string; port: string; close(): void }> {
  const server = createServer(listener).listen(0, "127.0.0.1");
  const close = (): void => server.close().closeAllConnections();
  onTestFinished(close);
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  return { url: `http://127.0.0.1:${port}`, port: String(port), close };
}

/** The same on a Unix socket. */
export async function listeningAt(path: string, listener?: RequestListener): Promise<void> {
  const server = createServer(listener).listen(path);
  onTestFinished(() => server.close().closeAllConnections());
  await once(server, "listening");
}

export async function freePort(): Promise<string> {
  const { port, close } = await listening();
  close();
  return port;
}
