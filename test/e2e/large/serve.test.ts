import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { CLI, eventsOf, scratch, start, turnscope } from "../../cli/running.ts";
import { mockCollector } from "../../exporters/support/collector.ts";
import { embedded, everythingIn, PATIENCE, served, TOKEN } from "../../gateway/support/gateways.ts";
import { linesIn, prompt, requestOf, session } from "../../gateway/support/hooks.ts";
import { checkAtof } from "../../support/check-atof.ts";

test("with no flags it listens on loopback, makes a lasting token, and says where the traces go", async () => {
  const HOME = scratch();
  const state = join(HOME, ".local/state/turnscope");
  const tokens = [];
  for (const id of ["first", "second"]) {
    const { url, greeting, stop } = await served([], { HOME });
    const token = readFileSync(join(state, "token"), "utf8");
    tokens.push(token);
    expect(url).toMatch(/^http:\/\/127\.0\.0\.1:\d+$/);
    expect(greeting).toContain(`Writing ATOF to ${state}/traces\n`);
    expect(greeting).not.toContain(token);
    expect((await fetch(requestOf(url, TOKEN, prompt(id)))).status).toBe(401);
    expect((await fetch(requestOf(url, token, prompt(id)))).status).toBe(200);
    expect((await stop()).code).toBe(0);
  }
  expect(tokens).toEqual([expect.stringMatching(/^[0-9a-f]{64}$/), tokens[0]]);
  expect(statSync(join(state, "token")).mode & 0o777).toBe(0o600);
  const traces = everythingIn(join(state, "traces"));
  expect([checkAtof(traces).violations, eventsOf(traces).length]).toEqual([[], 12]);
});

test("the output flags reach their outputs", async () => {
  const [state, folder] = [scratch(), scratch()];
  const collector = await mockCollector();
  const files = ["--atof", join(folder, "a.jsonl"), "--html", join(folder, "page.html")];
  const flags = [
    "--attr",
    "team=blue",
    "--mask",
    "ACME-\\d+",
    "--content",
    "--trace-per",
    "session",
    "--json",
  ];
  const gateway = await served(["--state", state, "--otlp", collector.url, ...files, ...flags]);
  expect(JSON.parse(gateway.greeting)).toEqual({
    url: gateway.url,
    pid: gateway.child.pid,
    state,
    atof: files[1],
  });
  await gateway.post(...session("s", 1, "marker ACME-1"));
  await expect.poll(() => collector.spans().length, PATIENCE).toBe(4);
  expect(JSON.parse((await gateway.stop()).stderr)).toMatchObject({ ok: true, hooks: 6 });
  expect(new Set(collector.spans().map((span) => span.traceId)).size).toBe(1);
  const written = readdirSync(folder).map((name) => readFileSync(join(folder, name), "utf8"));
  expect(written).toHaveLength(2);
  for (const output of [JSON.stringify(collector.spans()), ...written])
    expect(output).toContain("marker [masked]");
  expect(linesIn(files[1] as string).map(({ metadata }) => metadata.team)).toEqual(Array(8).fill("blue"));
});

test("--html keeps the pages of earlier runs, and a run with no hooks changes nothing", async () => {
  const [state, folder] = [scratch(), scratch()];
  for (const hooks of [session("marker-a"), session("marker-b"), [], session("marker-c")]) {
    const gateway = await served(["--state", state, "--html", join(folder, "page.html")]);
    await gateway.post(...hooks);
    expect((await gateway.stop()).code).toBe(0);
  }
  const sessionsIn = (name: string) => [
    ...new Set(readFileSync(join(folder, name), "utf8").match(/marker-[abc]\b/g)),
  ];
  expect(readdirSync(folder).map((name) => [name, ...sessionsIn(name)])).toEqual([
    ["page.1.html", "marker-a"],
    ["page.2.html", "marker-b"],
    ["page.html", "marker-c"],
  ]);
});

test("--atof - keeps standard output for ATOF", async () => {
  const args = ["serve", "--port", "0", "--state", scratch(), "--no-transcripts", "--atof", "-", "--quiet"];
  const { child, result } = start(args, { TURNSCOPE_TOKEN: TOKEN });
  const [greeting] = await once(child.stderr, "data");
  await fetch(requestOf(greeting.replace("Listening on ", "").trim(), TOKEN, prompt("s")));
  child.kill();
  expect(eventsOf((await result).stdout)).toHaveLength(6);
});

test("a collector that hangs delays no hook, and the exit only by the deadline", async () => {
  const collector = await mockCollector(() => {});
  const env = { TURNSCOPE_TOKEN: TOKEN, OTEL_EXPORTER_OTLP_TIMEOUT: "600000" };
  const gateway = await served(["--state", scratch(), "--otlp", collector.url], env);
  await gateway.post(...session("first"));
  await expect.poll(() => collector.requests.length, PATIENCE).toBe(1);
  await gateway.post(...session("second"));
  expect(await gateway.stop()).toMatchObject({
    code: 0,
    stderr: expect.stringMatching(/next start.*: 8 spans/),
  });
});

test.each(["standard output", "a named pipe"])(
  "with %s unread, hooks are answered, and a signal ends it with the loss reported",
  async (output) => {
    const pipe = join(scratch(), "pipe");
    execFileSync("mkfifo", [pipe]);
    const atof = output === "a named pipe" ? pipe : "-";
    const args = ["serve", "--port", "0", "--state", scratch(), "--no-transcripts", "--atof", atof];
    const { child, result } = start(args, { TURNSCOPE_TOKEN: TOKEN });
    const [greeting] = await once(atof === "-" ? child.stderr : child.stdout, "data");
    const url = /http:\S+/.exec(greeting)?.[0] as string;
    child.stdout.pause();
    for (const hook of session("s", 40, "word ".repeat(4000)))
      expect((await fetch(requestOf(url, TOKEN, hook))).status).toBe(200);
    child.kill();
    await once(child, "exit");
    child.stdout.resume();
    expect(await result).toMatchObject({ code: 1, stderr: expect.stringContaining("export_unfinished") });
  },
);

test("a second gateway is refused on the same state directory, and on the same port", async () => {
  const state = scratch();
  const { child, url, post } = await served(["--state", state]);
  expect(await turnscope(["serve", "--port", "0", "--state", state])).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(new RegExp(`^turnscope: .*in use by process ${child.pid}\\.\n$`)),
  });
  expect(await turnscope(["serve", "--port", new URL(url).port, "--state", scratch()])).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/^turnscope: .*already in use.*\n$/),
  });
  await post(prompt("s"));
});

test.each([
  ["--port", "70000"],
  ["--max-size", "none"],
  ["--max-size", "0.001"],
  ["--otlp", "localhost"],
  ["--no-transcripts", "--agent-home=."],
])("%s %s is bad usage", async (...flag) => {
  const state = scratch();
  const { code, stdout } = await turnscope(["serve", "--port", "0", "--state", state, ...flag]);
  expect([code, stdout, readdirSync(state)]).toEqual([2, "", []]);
});

test("when files cannot grow, hooks are still answered and exported, and the loss is reported", async () => {
  const state = scratch();
  const collector = await mockCollector();
  const args = [
    CLI,
    "serve",
    "--port",
    "0",
    "--state",
    state,
    "--no-transcripts",
    "--otlp",
    collector.url,
    "--json",
  ];
  // To the writer, a limit on file size is a full disk: part of a write is taken, and then none.
  const limited = ["-c", 'ulimit -f 8; exec "$@"', "sh", process.execPath, ...args];
  const child = spawn("/bin/sh", limited, { env: { TURNSCOPE_TOKEN: TOKEN } });
  onTestFinished(() => void child.kill("SIGKILL"));
  const stderr = text(child.stderr);
  const { url } = JSON.parse((await once(child.stdout, "data")).toString());
  const hooks = session("s", 100);
  for (const hook of hooks) expect((await fetch(requestOf(url, TOKEN, hook))).status).toBe(200);
  await expect.poll(() => collector.spans().length, PATIENCE).toBe(103);
  const metrics = await (await fetch(`${url}/metrics`, { headers: { "x-turnscope-token": TOKEN } })).text();
  child.kill("SIGKILL");
  const dropped = Number(/^turnscope_journal_dropped_total (\d+)/m.exec(metrics)?.[1]);
  const journaled = eventsOf(everythingIn(join(state, "journal"))).filter((record) => record.payload).length;
  expect(dropped).toBeGreaterThan(0);
  expect(dropped + journaled).toBe(hooks.length);
  expect((await stderr).match(/The journal cannot be written/g)?.length).toBeLessThan(3);
});

test("a session keeps its counters when it moves between serve and another gateway of the machine", async () => {
  const state = scratch();
  const atof = join(scratch(), "trace.jsonl");
  async function elsewhere(): Promise<void> {
    const gateway = embedded({ atof, sharedCounters: join(state, "sessions") });
    await gateway.post(...session("moving", 0));
    await gateway.close();
  }

  await elsewhere();
  const { post, stop } = await served(["--state", state, "--atof", atof]);
  await post(...session("moving", 0));
  await stop();
  await elsewhere();

  const counted = linesIn(atof).flatMap(({ metadata }) => metadata.run_seq ?? []);
  expect([...new Set(counted)]).toEqual([0, 1, 2]);
});
