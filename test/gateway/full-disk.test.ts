import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { CLI, scratch, turnscope } from "../cli/running.ts";
import { json, mockCollector } from "../exporters/support/collector.ts";
import { clientOf, embedded, everythingIn, PATIENCE, TOKEN } from "./support/gateways.ts";
import { linesIn, session } from "./support/hooks.ts";

/** As on a full disk, files can be made, but take no byte. */
function serveWithNoRoom(...args: string[]) {
  const command = [process.execPath, CLI, "serve", "--port", "0", "--no-transcripts", "--json", ...args];
  const child = spawn("/bin/sh", ["-c", 'ulimit -S -f 0; exec "$@"', "sh", ...command], {
    env: { TURNSCOPE_TOKEN: TOKEN },
  });
  onTestFinished(() => void child.kill("SIGKILL"));
  const result = Promise.all([once(child, "exit"), text(child.stderr)]).then(([[code], stderr]) => ({
    code,
    stderr,
  }));
  async function listening() {
    const early = result.then(({ stderr }) => Promise.reject(new Error(stderr)));
    const [greeting] = await Promise.race([once(child.stdout, "data"), early]);
    return clientOf(JSON.parse(String(greeting)).url);
  }
  return { child, result, listening };
}

test("a restart on a full disk sends the backlog, answers hooks, keeps others out, and says what is wrong", async () => {
  const down = await mockCollector(json(503));
  const earlier = embedded({ atof: true, otlp: { url: down.url } });
  const backlog = session("backlog");
  await earlier.post(...backlog.slice(0, 1));
  // The clock's first sweep is a record too. With it done here, only hooks are counted below.
  await expect
    .poll(() => everythingIn(join(earlier.state, "journal")), PATIENCE)
    .toContain("turnscope.expire");
  await earlier.post(...backlog.slice(1));
  await earlier.close({ timeoutMs: 1 });

  const { state } = earlier;
  const up = await mockCollector();
  const { child, result, listening } = serveWithNoRoom("--state", state, "--otlp", up.url);
  const gateway = await listening();
  await gateway.post(...session("new"));
  await expect.poll(() => gateway.metric("export_delivered_total"), PATIENCE).toBe(8);
  expect(new Set(up.spans().map((span) => span.spanId)).size).toBe(8);
  expect(await gateway.metric("journal_dropped_total")).toBe(6);
  expect((await turnscope(["serve", "--port", "0", "--state", state])).stderr).toContain("is in use");
  child.kill();
  expect((await result).stderr).toContain("The journal cannot be written");
});

test.runIf(process.platform === "linux")("once there is room, hooks survive a crash again", async () => {
  const atof = join(scratch(), "trace.jsonl");
  const { state, close } = embedded({ atof });
  await close();
  const { child, result, listening } = serveWithNoRoom("--state", state, "--atof", atof);
  const gateway = await listening();
  const before = await gateway.metric("journal_bytes");
  execFileSync("prlimit", [`--pid=${child.pid}`, "--fsize=unlimited"]);
  await expect.poll(() => gateway.metric("journal_bytes"), PATIENCE).toBeGreaterThan(before);
  await gateway.post(...session("s"));
  await expect.poll(() => linesIn(atof).length, PATIENCE).toBe(8);
  child.kill("SIGKILL");
  await result;

  const next = embedded({ state, atof });
  await next.close();
  expect([next.stats().scopes.session, linesIn(atof).length, next.diagnostics]).toEqual([1, 8, []]);
});

test("a first start, which has no state to carry on from, is refused in one line", async () => {
  const state = scratch();
  expect(await serveWithNoRoom("--state", state).result).toEqual({
    code: 1,
    stderr: expect.stringMatching(/^turnscope: cannot start the gateway: .*too large.*\n$/),
  });
  await embedded({ state }).post(...session("s"));
});
