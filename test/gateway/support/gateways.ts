import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { createGateway, type Gateway, type GatewayOptions } from "../../../src/api/gateway.ts";
import type { Diagnostic } from "../../../src/core/diagnostics.ts";
import { scratch, start } from "../../cli/running.ts";
import { type LoggedHook, requestOf } from "./hooks.ts";

export const TOKEN = "open-sesame";
export const PATIENCE = { timeout: 30_000, interval: 10 };

export interface TestGateway extends Gateway {
  readonly diagnostics: Diagnostic[];
  /** Posts hooks in order, and expects each to be acknowledged. */
  post(...hooks: LoggedHook[]): Promise<void>;
  metric(name: string): Promise<number>;
}

/** A gateway in this process, for the length of one test. */
export function embedded(options: GatewayOptions = {}): TestGateway {
  const diagnostics: Diagnostic[] = [];
  const gateway = createGateway({
    token: TOKEN,
    transcripts: false,
    onDiagnostic: (diagnostic) => diagnostics.push(diagnostic),
    ...options,
    state: options.state ?? scratch(),
  });
  onTestFinished(() => gateway.close({ timeoutMs: 1 }));
  return {
    ...gateway,
    diagnostics,
    post: (...hooks) => postAll(gateway.fetch, "http://localhost", hooks),
    metric: (name) => metricOf(gateway.fetch, "http://localhost", name),
  };
}

type Fetch = (request: Request) => Promise<Response>;

async function postAll(send: Fetch, url: string, hooks: LoggedHook[]): Promise<void> {
  for (const hook of hooks) {
    const response = await send(requestOf(url, TOKEN, hook));
    expect(response.status, await response.text()).toBe(200);
  }
}

async function metricOf(send: Fetch, url: string, name: string): Promise<number> {
  const response = await send(new Request(`${url}/metrics`, { headers: { "x-turnscope-token": TOKEN } }));
  const line = (await response.text()).split("\n").find((each) => each.startsWith(`turnscope_${name} `));
  return Number(line?.split(" ")[1]);
}

export async function listening(gateway: Gateway): Promise<string> {
  const server = createServer(gateway.listener);
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

export function clientOf(url: string): Pick<TestGateway, "post" | "metric"> {
  return { post: (...hooks) => postAll(fetch, url, hooks), metric: (name) => metricOf(fetch, url, name) };
}

/** The built `turnscope serve`, once it listens. */
export async function served(args: string[], env: NodeJS.ProcessEnv = { TURNSCOPE_TOKEN: TOKEN }) {
  const { child, result } = start(
    ["serve", "--port", "0", ...(args.includes("--agent-home") ? [] : ["--no-transcripts"]), ...args],
    { HOME: "/nonexistent", ...env },
  );
  const early = result.then(({ stderr }) => Promise.reject(new Error(`serve ended: ${stderr}`)));
  const [greeting] = (await Promise.race([once(child.stdout, "data"), early])) as [string];
  const url = /http:\/\/[\d.:]+/.exec(greeting)?.[0] as string;
  return {
    child,
    url,
    greeting,
    ...clientOf(url),
    stop(signal: NodeJS.Signals = "SIGTERM"): typeof result {
      child.kill(signal);
      return result;
    },
  };
}

/** The text of every file under a folder. */
export function everythingIn(folder: string): string {
  const entries = readdirSync(folder, { recursive: true, withFileTypes: true });
  return entries
    .filter((entry) => entry.isFile())
    .map((entry) => readFileSync(join(entry.parentPath, entry.name), "utf8"))
    .join("\n");
}
