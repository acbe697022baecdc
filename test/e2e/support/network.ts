import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { once } from "node:events";
import type { Server } from "node:net";
import { text } from "node:stream/consumers";
import { systemProgram } from "./programs.ts";

export interface RunOptions {
  /** The whole environment, apart from PATH. */
  readonly env?: NodeJS.ProcessEnv;
  readonly cwd?: string;
}

export interface Finished {
  readonly code: number | null;
  readonly stdout: string;
  readonly stderr: string;
}

/** A network namespace with only loopback. Programs in it have every port to themselves, and no way out. */
export interface Network {
  /** Starts a program, which is killed by `close` or when this process dies. The caller reads its output. */
  start(command: string, args: readonly string[], options?: RunOptions): ChildProcessWithoutNullStreams;
  /** The same, for a server whose output nobody reads. */
  serve(command: string, args: readonly string[], options?: RunOptions): void;
  /** Runs a program to its end, with empty standard input. */
  run(command: string, args: readonly string[], options?: RunOptions): Promise<Finished>;
  /** The body at a URL inside the namespace. Rejects unless the status is a success. */
  get(url: string): Promise<string>;
  /** Has a server of this process listen on a free port inside the namespace, and gives its URL there. */
  host(server: Server): Promise<string>;
  close(): void;
}

/** Put before a command, this has the kernel kill it when its parent dies. */
export const DIE_WITH_PARENT = ["setpriv", "--pdeathsig", "KILL"];

/** A socket stays in the namespace where it was opened, whoever holds it. */
const HAND_OVER_SOCKET = `const server = net.createServer().listen(0, "127.0.0.1", () =>
  process.send(server.address().port, server, () => process.exit()))`;

/** Needs Linux, and either root or unprivileged user namespaces. */
export async function isolatedNetwork(): Promise<Network> {
  const isRoot = process.getuid?.() === 0;
  const curl = systemProgram("curl");
  const hold = `${systemProgram("ip", "iproute2")} link set lo up && echo up && exec cat`;
  const flags = isRoot ? ["--net"] : ["--net", "--map-root-user"];
  const holder = spawn("unshare", [...flags, "sh", "-c", hold], { stdio: ["pipe", "pipe", "inherit"] });
  await new Promise((resolve, reject) => {
    holder.stdout.once("data", resolve);
    holder.on("error", reject).on("exit", () => reject(new Error("Could not make a network namespace.")));
  });
  const enter = [
    "--target",
    `${holder.pid}`,
    "--net",
    ...(isRoot ? [] : ["--user", "--preserve-credentials"]),
  ];
  const running = new Set<ChildProcessWithoutNullStreams>();

  const start: Network["start"] = (command, args, { env, cwd } = {}) => {
    const options = { cwd, env: { PATH: process.env.PATH, ...env } };
    const child = spawn("nsenter", [...enter, ...DIE_WITH_PARENT, command, ...args], options);
    running.add(child);
    return child.on("exit", () => running.delete(child));
  };

  const run: Network["run"] = async (...command) => {
    const child = start(...command);
    child.stdin.end();
    const [stdout, stderr, [code]] = await Promise.all([
      text(child.stdout),
      text(child.stderr),
      once(child, "close"),
    ]);
    return { code, stdout, stderr };
  };

  return {
    start,
    run,
    serve(...command): void {
      const child = start(...command);
      child.stdout.resume();
      child.stderr.resume();
    },
    async get(url): Promise<string> {
      const { code, stdout, stderr } = await run(curl, [
        "--silent",
        "--show-error",
        "--fail",
        "--globoff",
        url,
      ]);
      if (code !== 0) throw new Error(`${url}: ${stderr}`);
      return stdout;
    },
    async host(server): Promise<string> {
      const args = [...enter, process.execPath, "--eval", HAND_OVER_SOCKET];
      const opener = spawn("nsenter", args, { stdio: ["ignore", "inherit", "inherit", "ipc"] });
      const [port, socket] = await once(opener, "message");
      await once(server.listen(socket), "listening");
      return `http://127.0.0.1:${port}`;
    },
    close(): void {
      for (const child of [...running, holder]) child.kill("SIGKILL");
    },
  };
}
