import { once } from "node:events";
import { expect, it, onTestFinished } from "vitest";
import { CLI, scratch } from "../cli/running.ts";
import { TOKEN } from "../gateway/support/gateways.ts";
import { hooksIn, RECORDINGS } from "../gateway/support/hooks.ts";
import { trace } from "../support/recordings.ts";
import { isolatedNetwork } from "./support/network.ts";
import { RECEIVER, receivedSpans, startReceiver } from "./support/receiver.ts";

const PATIENCE = { timeout: 120_000, interval: 100 };

/** Posts the hooks on standard input to the URL in its argument. */
const CLIENT = `(async () => {
  for (const { agent, ts, headers, payload } of await require("node:stream/consumers").json(process.stdin)) {
    const { ok } = await fetch(process.argv[1] + "/hooks/" + agent, {
      method: "POST",
      headers: { ...headers, "x-turnscope-token": "${TOKEN}", "x-turnscope-time": ts },
      body: JSON.stringify(payload),
    });
    if (!ok) process.exit(1);
  }
})()`;

it("two gateways, sharded by session, give a Collector that starts late every span once", async () => {
  const network = await isolatedNetwork();
  onTestFinished(() => network.close());
  const env = { TURNSCOPE_TOKEN: TOKEN, PORT: "0" };
  async function server(...args: string[]) {
    const child = network.start(process.execPath, args, { env });
    child.stderr.resume();
    return { child, url: /http:\S+/.exec(String(await once(child.stdout, "data")))?.[0] as string };
  }
  const flags = ["serve", "--port", "0", "--no-transcripts", "--otlp", RECEIVER];
  const shards = await Promise.all([0, 1].map(() => server(CLI, ...flags, "--state", scratch())));
  const router = await server("examples/shard-router.mjs", ...shards.map(({ url }) => url));
  async function post(hooks: unknown[]): Promise<void> {
    const client = network.start(process.execPath, ["-e", CLIENT, router.url]);
    client.stdin.end(JSON.stringify(hooks));
    expect(await once(client, "close")).toEqual([0, null]);
  }

  const hooks = RECORDINGS.flatMap(hooksIn);
  await post(hooks.slice(0, hooks.length >> 1));
  await startReceiver(network, scratch());
  await post(hooks.slice(hooks.length >> 1));
  const exits = shards.map(({ child }) => child.kill() && once(child, "exit"));
  expect(await Promise.all(exits)).toEqual(Array(2).fill([0, null]));

  // A log's own times would close sessions that the gateways' clocks left open, so each is replayed alone.
  const replays = await Promise.all(RECORDINGS.map((path) => trace(hooksIn(path), { timers: false })));
  const expected = replays.reduce((sum, replay) => sum + replay.ends().length, 0);
  await expect.poll(() => receivedSpans(network), PATIENCE).toEqual([expected, 0]);
});
