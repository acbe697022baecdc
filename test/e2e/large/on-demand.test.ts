// The gateway that hooks start, as they reach it.
import { execFile } from "node:child_process";
import { once } from "node:events";
import { lstatSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { lockHolder } from "../../../src/state/lock.ts";
import { call } from "../../../src/wiring/client.ts";
import type { Link } from "../../../src/wiring/link.ts";
import { probeGateway } from "../../../src/wiring/probe.ts";
import { listening, Machine } from "../../agents/machine.ts";
import { eventsOf } from "../../cli/running.ts";

async function installed(machine: Machine, ...flags: string[]) {
  expect(await machine.turnscope("install", "pi", ...flags)).toMatchObject({ code: 0 });
  onTestFinished(() => machine.turnscope("uninstall", "pi").then(() => {}));
  const link: Required<Link> = JSON.parse(machine.read(".pi/agent/extensions/turnscope/link.json"));
  const [command = "", ...args] = link.start;
  return { link, start: () => promisify(execFile)(command, args) };
}

const socketsIn = (state: string): string[] => readdirSync(state).filter((name) => name.includes(".sock"));

test.for(["state", `it's "#odd?" %41\n日${"x".repeat(150)}`])(
  "starters at once all end with one gateway listening, over the socket of a killed one, in %j",
  async (state) => {
    const { link, start } = await installed(new Machine(), "--state", state);
    await start();
    process.kill(lockHolder(link.notes) as number, "SIGKILL");
    await expect.poll(() => probeGateway(link)).toMatchObject({ is: "down", refused: true });
    expect(socketsIn(link.notes)).toEqual(["gateway.sock"]);

    const probes = await Promise.all([1, 2, 3].map(() => start().then(() => probeGateway(link))));

    expect(probes).toMatchObject([{ is: "up" }, { is: "up" }, { is: "up" }]);
    expect(socketsIn(link.notes)).toEqual(["gateway.sock"]);
    expect(lstatSync(link.socket).mode & 0o777).toBe(0o600);
  },
);

test("it serves the hooks though its extra port is taken, and says so in its log", async () => {
  const machine = new Machine();
  const { link, start } = await installed(machine, "--port", (await listening()).port);

  await start();

  expect(await probeGateway(link)).toMatchObject({ is: "up" });
  expect(machine.read("../state/on-demand.log")).toContain("EADDRINUSE");
});

test("the user's own serve takes the hooks, and leaves no socket behind", async () => {
  const machine = new Machine();
  const { link } = await installed(machine);
  const { child, result } = machine.start("serve", "--port", "0");
  await once(child.stdout, "data");

  expect(await probeGateway(link)).toMatchObject({ is: "up" });
  child.kill();
  await result;
  expect(socketsIn(machine.state)).toEqual([]);
});

test("--prices is copied, outlasts later installs, and leaves the outputs as they were", async () => {
  const machine = new Machine();
  const prices = machine.write("prices.json", { "house-model": { input: 2, output: 10 } });
  await machine.turnscope("install", "pi", "--atof", "trace.jsonl");
  await machine.turnscope("install", "pi", "--prices", prices);
  rmSync(prices);
  const { link, start } = await installed(machine);
  await start();

  const message = {
    role: "assistant",
    model: "house-model",
    usage: { input: 1e6, output: 1e5 },
    content: [],
  };
  for (const hook of [{ type: "agent_start" }, { type: "turn_start" }, { type: "message_end", message }])
    await call(link, "/hooks/pi", { body: JSON.stringify({ session_id: "s", ...hook }), timeoutMs: 30_000 });
  await machine.turnscope("uninstall", "pi");

  const last = eventsOf(machine.read(join("../project", "trace.jsonl"))).at(-1);
  expect(last?.metadata.total_cost_usd).toBe(3);
});
