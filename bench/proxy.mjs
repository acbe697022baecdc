// usage: proxy.mjs [--only NAME] [--scale 1]
// The proxy of `turnscope serve` beside a bare piping proxy, taking turns at the same requests to a mock model.
// Each is a process of its own. Needs a build. Prints JSON; a ratio is our time over the bare proxy's.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { Agent, request } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";

const { values: args } = parseArgs({
  options: { only: { type: "string" }, scale: { type: "string", default: "1" } },
});
const TOKEN = "benchmark";
const scratch = mkdtempSync(join(tmpdir(), "turnscope-bench-"));
const trace = join(scratch, "trace.jsonl");
const agent = new Agent({ keepAlive: true });
const median = (values) => values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)];
const rounded = (value) => Number(value.toPrecision(3));

async function start(script, ...rest) {
  const options = { env: { TURNSCOPE_TOKEN: TOKEN }, stdio: ["ignore", "pipe", "ignore"] };
  const child = spawn(process.execPath, [fileURLToPath(new URL(script, import.meta.url)), ...rest], options);
  process.on("exit", () => child.kill("SIGKILL"));
  return { child, port: Number(/:(\d+)\n/.exec(await once(child.stdout, "data"))[1]) };
}

/** A conversation of about this size that ends with a tool's result, as most of an agent's requests do. */
function bodyOf(kilobytes) {
  const content = 'export const answer = "forty-two";\n'.repeat(27);
  const message = (index) => ({
    role: "user",
    content: [{ type: "tool_result", tool_use_id: `t${index}`, content }],
  });
  const messages = Array.from({ length: kilobytes }, (_, index) => message(index));
  return Buffer.from(JSON.stringify({ model: "claude-sonnet-4-5", stream: true, messages }));
}

/** What the trace must hold, if our figures are to count. */
const expected = { calls: 0, tokens: 0 };

function ask({ port }, body, { think = 0, deltas, burst = 1 }, session) {
  if (port === ours.port)
    Object.assign(expected, { calls: expected.calls + 1, tokens: expected.tokens + deltas });
  const path = `/v1/messages?think=${think}&deltas=${deltas}&burst=${burst}`;
  const headers = { "x-turnscope-token": TOKEN, "x-claude-code-session-id": `s${session}` };
  return new Promise((resolve, reject) => {
    const began = performance.now();
    const seen = { firstByte: undefined, bytes: 0 };
    request({ host: "127.0.0.1", port, method: "POST", path, headers, agent }, (response) => {
      if (response.statusCode !== 200) reject(new Error(`Status ${response.statusCode}`));
      response.on("data", (chunk) => {
        seen.firstByte ??= performance.now() - began;
        seen.bytes += chunk.length;
      });
      response.on("end", () => resolve(seen)).on("error", reject);
    })
      .on("error", reject)
      .end(body);
  });
}

/** Each round's figure for each proxy, in an order that alternates. The first fifth warms up. */
async function compare(rounds, measure) {
  const total = Math.ceil(rounds * Number(args.scale));
  const results = new Map([bare, ours].map((proxy) => [proxy, []]));
  for (let round = 0; round < total; round++) {
    for (const proxy of round % 2 ? [bare, ours] : [ours, bare]) {
      const figure = await measure(proxy);
      if (round >= total / 5) results.get(proxy).push(figure);
    }
  }
  return [bare, ours].map((proxy) => median(results.get(proxy)));
}

async function firstByte(kilobytes, think, rounds) {
  const body = bodyOf(kilobytes);
  const [bare_ms, turnscope_ms] = await compare(rounds, async (proxy) => {
    const seen = await ask(proxy, body, { think, deltas: 20 }, 0);
    // What our proxy does after a response must not be charged to the other's next request.
    await setTimeout(5);
    return seen.firstByte;
  });
  return { bare_ms, turnscope_ms, ratio: turnscope_ms / bare_ms };
}

/** Every client sends several requests in a row, so work that is put off still counts. */
async function throughput(clients, stream, rounds) {
  const body = bodyOf(100);
  const [bare_mb_per_s, turnscope_mb_per_s] = await compare(rounds, async (proxy) => {
    const began = performance.now();
    let bytes = 0;
    const client = async (_, session) => {
      for (let call = 0; call < 4; call++) {
        const seen = await ask(proxy, body, stream, session);
        bytes += seen.bytes;
      }
    };
    await Promise.all(Array.from({ length: clients }, client));
    return bytes / 1000 / (performance.now() - began);
  });
  return { bare_mb_per_s, turnscope_mb_per_s, ratio: bare_mb_per_s / turnscope_mb_per_s };
}

const MEASURES = {
  first_byte_1kb_request_instant_model: () => firstByte(1, 0, 1000),
  first_byte_100kb_request_instant_model: () => firstByte(100, 0, 500),
  first_byte_1mb_request_instant_model: () => firstByte(1000, 0, 100),
  first_byte_100kb_request_30ms_model: () => firstByte(100, 30, 60),
  throughput_1_stream_event_per_write: () => throughput(1, { deltas: 2000 }, 30),
  throughput_16_streams_event_per_write: () => throughput(16, { deltas: 1000 }, 10),
  throughput_1_stream_100_events_per_write: () => throughput(1, { deltas: 20_000, burst: 100 }, 30),
};

const upstream = await start("proxy/upstream.mjs");
const bare = await start("proxy/bare-proxy.mjs", `${upstream.port}`);
const ours = await start(
  "../dist/bundle/turnscope.cjs",
  ...["serve", "--port", "0", "--state", join(scratch, "state"), "--no-transcripts", "--atof", trace],
  ...["--anthropic-base-url", `http://127.0.0.1:${upstream.port}`],
);

const results = {};
for (const [name, measure] of Object.entries(MEASURES)) {
  if (args.only && !name.includes(args.only)) continue;
  const figures = Object.entries(await measure());
  results[name] = Object.fromEntries(figures.map(([key, value]) => [key, rounded(value)]));
}

ours.child.kill("SIGTERM");
await once(ours.child, "exit");
const counts = [...readFileSync(trace, "utf8").matchAll(/"usage":\{[^}]*"output_tokens":(\d+)/g)];
const tokens = counts.reduce((sum, [, count]) => sum + Number(count), 0);
rmSync(scratch, { recursive: true });
if (counts.length !== expected.calls || tokens !== expected.tokens) {
  throw new Error(`The trace has ${counts.length} of ${expected.calls} calls, so the figures are void.`);
}
console.log(JSON.stringify({ node: process.version, traced_calls: expected.calls, ...results }, null, 2));
process.exit();
