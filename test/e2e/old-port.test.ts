// A development server has the port on which installed hooks of 0.1.0 found their gateway.
import { once } from "node:events";
import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { lockHolder } from "../../src/state/lock.ts";
import { restore } from "../stored/restore.ts";
import { AGENTS, type RealAgent } from "./support/agents.ts";
import { sandboxFor } from "./support/conversations.ts";
import type { Sandbox } from "./support/sandbox.ts";
import { awaitTrace, eventually, valuesOf } from "./support/traces.ts";

/** The one that the stored install was made with. */
const STORED_PORT = 24040;

/** Gives a function that tells every byte that the server has received. */
async function standIn(box: Sandbox, port: number): Promise<() => string> {
  const log = box.write("stand-in.log", "");
  const script = `http.createServer((_, reply) => reply.end("<html>"))
    .on("connection", (socket) => socket.on("data", (bytes) => fs.appendFileSync(process.argv[1], bytes)))
    .listen(${port}, "127.0.0.1", () => console.log("up"))`;
  await once(box.start(process.execPath, "--eval", script, log).stdout, "data");
  return () => readFileSync(log, "utf8");
}

async function converse(box: Sandbox): Promise<void> {
  box.model.script({ tools: [box.agent.shell("echo one")] }, { text: "Done." });
  expect(await box.run(box.agent.command, ...box.agent.prompt("Go."))).toMatchObject({ stdout: "Done.\n" });
}

/** The home of 0.1.0's install, after the package was upgraded in place. */
async function upgraded(agent: RealAgent) {
  const { root } = await restore("0.1.0", "install");
  const box = await sandboxFor(agent);
  mkdirSync(join(root, "bin"));
  symlinkSync(process.execPath, join(root, "bin/node"));
  symlinkSync(resolve("."), join(root, "package"));
  box.env.HOME = join(root, "home");
  for (const [name, text] of Object.entries(agent.setup(box.modelUrl).files)) {
    const path = join(root, "home", name);
    writeFileSync(
      path,
      agent.name === "codex" ? readFileSync(path, "utf8").replace(/^model .*/m, text) : text,
    );
  }
  onTestFinished(() => box.run("turnscope", "uninstall", "all").then(() => {}));
  async function problems(): Promise<string[]> {
    const { findings } = JSON.parse((await box.run("turnscope", "doctor", agent.name, "--json")).stdout);
    return findings.flatMap(({ status, code }) => (/warn|fail/.test(status) ? `${status} ${code}` : []));
  }
  return { box, problems, state: join(root, "state"), trace: join(root, "trace.atof.jsonl") };
}

describe.for(AGENTS)("$name", (agent) => {
  const outdated = agent.name === "codex" ? ["warn hooks_stale"] : [];

  test("a new install is traced, and sends nothing to the port", async () => {
    const box = await sandboxFor(agent);
    const file = join(box.home, "trace.jsonl");
    await box.run("turnscope", "install", agent.name, "--atof", file);
    const received = await standIn(box, 4040);

    await converse(box);
    await box.run("turnscope", "doctor", agent.name);

    expect(valuesOf((await awaitTrace(file, 1)).all("tool"), "outcome")).toEqual(["ok"]);
    expect(received()).toBe("");
    await box.network.get("http://127.0.0.1:4040/control");
    await eventually(() => expect(received()).toContain("GET /control"));
  });

  test("an install of 0.1.0 leaves its port with the first session, and loses nothing", async () => {
    const { box, problems, state, trace } = await upgraded(agent);
    expect(await problems()).toEqual(["warn hooks_on_port", ...outdated, "warn gateway_down"]);

    await converse(box);
    await awaitTrace(trace, 1);
    expect(await problems()).toEqual(outdated);
    process.kill(lockHolder(state) as number);
    await eventually(() => expect(lockHolder(state)).toBeUndefined());
    const received = await standIn(box, STORED_PORT);
    await converse(box);

    expect(valuesOf((await awaitTrace(trace, 2)).all("tool"), "team")).toEqual(["blue", "blue"]);
    expect(received()).toBe("");
  });

  test("an install of 0.1.0 whose port is taken is found by doctor, and mended by install", async () => {
    const { box, problems, trace } = await upgraded(agent);
    const received = await standIn(box, STORED_PORT);
    expect(await problems()).toEqual(["warn hooks_on_port", ...outdated, "fail gateway_foreign"]);
    const probed = received();

    await box.run("turnscope", "install", agent.name);
    await converse(box);

    expect((await awaitTrace(trace, 1)).all("tool")).toHaveLength(1);
    expect(await problems()).toEqual([]);
    expect(probed).toMatch(/^GET \/healthz/);
    expect(probed).not.toContain("token");
    expect(received()).toBe(probed);
  });
});
