// usage: gateway.mjs [--only latency|rate|sessions|flatness] [--seed 1] [--hooks 1000000] [--quick]
// `turnscope serve` beside a bare node:http server, each in a process of its own, taking turns at the same hooks.
// Needs a build, and Linux for the memory figures. Prints JSON; a ratio is the gateway's figure over the bare one.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import { readLines } from "../dist/core/lines.js";
import { httpClient, prepared, socketClient, TOKEN } from "./gateway/clients.mjs";

const { values: args } = parseArgs({
  options: {
    only: { type: "string" },
    quick: { type: "boolean" },
    seed: { type: "string", default: "1" },
    hooks: { type: "string", default: "1000000" },
  },
});
const CONNECTIONS = 32;
const OPEN_SESSIONS = 10_000;
const scratch = mkdtempSync(join(tmpdir(), "turnscope-bench-"));
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => process.exit(1));
process.on("exit", () => rmSync(scratch, { recursive: true, force: true, maxRetries: 3 }));
const beside = (path) => fileURLToPath(new URL(path, import.meta.url));
const rounded = (value) => Number(value.toPrecision(3));
const quantile = (values, share) => values.toSorted((a, b) => a - b)[Math.floor(values.length * share)];

/** Takes connections and never answers. */
const hungCollector = createServer((socket) => socket.on("error", () => {}).resume());
await once(hungCollector.listen(0, "127.0.0.1").unref(), "listening");

async function start(name, ...flags) {
  const folder = mkdtempSync(join(scratch, "server-"));
  const serve = [
    beside("../dist/bundle/turnscope.cjs"),
    "serve",
    "--port",
    "0",
    "--state",
    folder,
    "--agent-home",
    scratch,
  ];
  const otlp = ["--otlp", `http://127.0.0.1:${hungCollector.address().port}`];
  const command = {
    bare: [beside("gateway/bare-server.mjs"), join(folder, "hooks.jsonl")],
    gateway: serve,
    gateway_with_hung_collector: [...serve, "--atof", join(folder, "trace.jsonl"), ...otlp],
  }[name];
  const options = { env: { TURNSCOPE_TOKEN: TOKEN }, stdio: ["ignore", "pipe", "ignore"] };
  const child = spawn(process.execPath, [...command, ...flags], options);
  process.prependListener("exit", () => child.kill("SIGKILL"));
  const port = Number(/:(\d+)\n/.exec(await once(child.stdout, "data"))[1]);

  async function metric(sample) {
    const response = await fetch(`http://127.0.0.1:${port}/metrics`, {
      headers: { "x-turnscope-token": TOKEN },
    });
    return Number(new RegExp(`^turnscope_${sample} (\\S+)`, "m").exec(await response.text())[1]);
  }
  return {
    name,
    port,
    metric,
    /** `VmRSS` is resident memory now, and `VmHWM` its peak. */
    megabytes: (field) =>
      Math.round(
        new RegExp(`${field}:\\s+(\\d+)`).exec(readFileSync(`/proc/${child.pid}/status`, "utf8"))[1] *
          1.024e-3,
      ),
    async stop() {
      const lost =
        name === "bare"
          ? 0
          : (await metric("journal_dropped_total")) + (await metric("export_dropped_total"));
      if (lost > 0) throw new Error(`${name} dropped ${lost} records or events, so its figures are void.`);
      child.kill("SIGKILL");
      await once(child, "exit");
      rmSync(folder, { recursive: true });
    },
  };
}

/** Yields `blocks` lists of `size` hooks of all three agents. */
async function* workload(blocks, size) {
  const flags = [
    "--agent",
    "mixed",
    "--concurrent",
    "64",
    "--seed",
    args.seed,
    "--hooks",
    `${blocks * size}`,
  ];
  const child = spawn(process.execPath, [beside("workload.mjs"), ...flags], {
    stdio: ["ignore", "pipe", "ignore"],
  });
  const hooks = [];
  for await (const lines of readLines(child.stdout)) {
    for (const line of lines) hooks.push(prepared(JSON.parse(line)));
    while (hooks.length >= size && blocks-- > 0) yield hooks.splice(0, size);
  }
}

/** Gives each server each block, in an order that rotates, and keeps what `measure` returns after the warm-up. */
async function compare({ blocks, size, warmUp }, measure) {
  const all = [];
  for await (const hooks of workload(blocks, size)) all.push(hooks);
  const servers = await Promise.all(
    ["bare", "gateway", "gateway_with_hung_collector"].map((name) => start(name)),
  );
  const results = new Map(servers.map(({ name }) => [name, []]));
  for (const [round, hooks] of all.entries()) {
    for (const turn of servers.keys()) {
      const server = servers[(round + turn) % servers.length];
      const result = await measure(server, hooks);
      if (round >= warmUp) results.get(server.name).push(result);
    }
  }
  for (const server of servers) await server.stop();
  return results;
}

function withRatios(results, summarise) {
  const bare = summarise(results.get("bare"));
  const rows = [...results].map(([name, measured]) => {
    const figures = Object.entries(summarise(measured));
    const ratios = name === "bare" ? [] : figures.map(([key, value]) => [`${key}_ratio`, value / bare[key]]);
    return [name, Object.fromEntries([...figures, ...ratios].map(([key, value]) => [key, rounded(value)]))];
  });
  return Object.fromEntries(rows);
}

async function roundTrips(connect) {
  const results = await compare(
    { blocks: 60, size: args.quick ? 100 : 500, warmUp: 20 },
    async ({ port }, hooks) => {
      const client = await connect(port);
      const micros = [];
      for (const hook of hooks) {
        const began = performance.now();
        await client.post(hook);
        micros.push((performance.now() - began) * 1000);
      }
      client.close();
      return micros;
    },
  );
  return withRatios(results, (blocks) => ({
    median_us: quantile(blocks.flat(), 0.5),
    p99_us: quantile(blocks.flat(), 0.99),
  }));
}

/** Posts over many connections at once, keeping each session's order. Returns the seconds taken. */
async function flood({ port }, hooks) {
  const lanes = Array.from({ length: CONNECTIONS }, () => []);
  const laneOf = new Map();
  for (const hook of hooks) {
    if (!laneOf.has(hook.session)) laneOf.set(hook.session, lanes[laneOf.size % CONNECTIONS]);
    laneOf.get(hook.session).push(hook);
  }
  const clients = await Promise.all(lanes.map(() => socketClient(port)));
  const began = performance.now();
  await Promise.all(
    clients.map(async (client, index) => {
      for (const hook of lanes[index]) await client.post(hook);
      client.close();
    }),
  );
  return (performance.now() - began) / 1000;
}

const MEASURES = {
  latency: async () => ({
    http_client: await roundTrips(httpClient),
    raw_socket: await roundTrips(socketClient),
  }),

  async rate() {
    const size = args.quick ? 2000 : 10_000;
    const results = await compare({ blocks: 12, size, warmUp: 2 }, flood);
    return withRatios(results, (seconds) => ({
      hooks_per_second: (size * seconds.length) / seconds.reduce((sum, each) => sum + each),
    }));
  },

  /** Each session is left with a prompt, a finished tool call and an open one. */
  async sessions() {
    // The lower bound brings checkpoints sooner.
    const server = await start("gateway", "--max-size", "128");
    const call = (id) => ({
      tool_name: "Bash",
      tool_use_id: id,
      tool_input: { command: "npm test -- --run" },
    });
    const steps = [
      ["SessionStart", { source: "startup" }],
      ["UserPromptSubmit", { prompt: "Make the failing test pass. ".repeat(8) }],
      ["PreToolUse", call("first")],
      ["PostToolUse", { ...call("first"), tool_response: "1 test failed\n".repeat(100) }],
      ["PreToolUse", call("second")],
    ];
    for (const [hook_event_name, fields] of steps) {
      const hookOf = (_, index) =>
        prepared({
          agent: "claude-code",
          payload: { session_id: `session-${index}`, hook_event_name, ...fields },
        });
      await flood(server, Array.from({ length: OPEN_SESSIONS }, hookOf));
    }
    // Other traffic goes on until the peak includes a checkpoint of all those sessions.
    const checkpoints = await server.metric("checkpoints_total");
    // The first to finish may have begun earlier.
    while ((await server.metric("checkpoints_total")) < checkpoints + 2) {
      for await (const hooks of workload(1, 10_000)) await flood(server, hooks);
    }
    const figures = {
      open_sessions: await server.metric("open_sessions"),
      peak_mb: server.megabytes("VmHWM"),
    };
    await server.stop();
    return figures;
  },

  async flatness() {
    const server = await start("gateway");
    const resident = [];
    const blocks = 100;
    for await (const hooks of workload(blocks, Math.ceil(args.hooks / blocks))) {
      await flood(server, hooks);
      resident.push(server.megabytes("VmRSS"));
    }
    const tenths = Array.from({ length: 10 }, (_, at) =>
      quantile(resident.slice(at * 10, at * 10 + 10), 0.5),
    );
    const peak_mb = server.megabytes("VmHWM");
    await server.stop();
    return {
      hooks: Number(args.hooks),
      median_mb_by_tenth: tenths,
      last_over_third: rounded(tenths[9] / tenths[2]),
      peak_mb,
    };
  },
};

const figures = {};
for (const name of args.only ? [args.only] : Object.keys(MEASURES)) figures[name] = await MEASURES[name]();
console.log(JSON.stringify(figures, null, 2));
