// SEEDS=200 runs it wide.
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { seeded } from "../../../bench/inputs/seeded.mjs";
import { start } from "../../cli/running.ts";
import {
  attributesOf,
  json,
  mockCollector,
  spansIn,
  type WireSpan,
} from "../../exporters/support/collector.ts";
import { served, TOKEN } from "../../gateway/support/gateways.ts";
import { hookLogs } from "../../support/recordings.ts";
import { tokensOf, tokensOfTruth, visibleCalls } from "../../support/truth.ts";
import { PastAgent } from "../support/past-agent.ts";

const SEEDS = Array.from({ length: Number(process.env.SEEDS ?? 9) }, (_, seed) => seed + 1);
const AGENTS = ["claude-code", "codex", "pi"];
const MISHAPS = 5;
const [MINUTE, DAY] = [60_000, 86_400_000];
/** Long enough for the gateway's timer to run once. */
const TICK_MS = 1200;

function usageOf(span: WireSpan) {
  const usage = (name: string) => attributesOf(span)[`gen_ai.usage.${name}`];
  return {
    input_tokens: usage("input_tokens"),
    output_tokens: usage("output_tokens"),
    cache_read_tokens: usage("cache_read.input_tokens"),
    cache_write_tokens: usage("cache_creation.input_tokens"),
  };
}

test.each(SEEDS)("the collector gets each call once, whatever happens (seed %i)", async (seed) => {
  const { random, below, pick } = seeded(seed);
  const log = pick(hookLogs.filter(({ agent }) => agent === AGENTS[seed % AGENTS.length]));
  const agent = new PastAgent(log.home, log.hooks);
  const story: string[] = [log.title];
  const spans: WireSpan[] = [];
  /** A killed sender cannot know whether its last request arrived, so only those spans may come twice. */
  const inDoubt = new Set<string>();
  let isDown = false;
  const collector = await mockCollector((response, index) => {
    if (!isDown) spans.push(...spansIn(collector.requests[index].body));
    json(isDown ? 503 : 200)(response, index);
  });
  const flags = ["--agent-home", agent.home, "--otlp", collector.url];
  const serve = () => served(flags, { ...agent.env, TURNSCOPE_TOKEN: TOKEN });
  const beginImport = () => start(["import", "--agent", log.agent, ...flags], agent.env);
  let gateway: Awaited<ReturnType<typeof serve>> | undefined;

  function noteKill(): void {
    for (const { body } of collector.requests.slice(-2))
      for (const { spanId } of spansIn(body)) inDoubt.add(spanId);
  }
  async function stopGateway(signal: NodeJS.Signals): Promise<void> {
    await gateway?.stop(signal);
    if (gateway && signal === "SIGKILL") noteKill();
    gateway = undefined;
  }
  const atAnyTime = {
    outage: () => (isDown = !isDown),
    pause: () => sleep(TICK_MS),
    stop: () => stopGateway("SIGTERM"),
    kill: () => stopGateway("SIGKILL"),
    serve: async () => (gateway ??= await serve()),
    restart: () => stopGateway("SIGKILL").then(atAnyTime.serve),
    import: () => beginImport().result,
    importAgain: () => beginImport().result,
    async killedImport(): Promise<void> {
      const { child, result } = beginImport();
      const [sent, deadline] = [collector.requests.length, performance.now() + 200 + below(800)];
      while (collector.requests.length === sent && performance.now() < deadline) await sleep(1);
      child.kill("SIGKILL");
      await result;
      noteKill();
    },
  };
  const afterwards = {
    ...atAnyTime,
    move: () => agent.moveFiles(),
    compress: () => agent.compressRollouts(),
  };
  async function happen(name: keyof typeof afterwards, when: string): Promise<void> {
    story.push(`${name} ${when}`);
    await afterwards[name]();
  }

  let now = Date.parse(log.hooks[0].ts);
  agent.advanceTo(now);
  if (random() < 0.8) await happen("serve", "first");
  for (const [index, hook] of log.hooks.entries()) {
    now = Math.max(now, Date.parse(hook.ts));
    agent.advanceTo(now);
    await gateway?.post(hook);
    if (random() < MISHAPS / log.hooks.length)
      await happen(pick(Object.keys(atAnyTime)), `after hook ${index}`);
  }
  agent.advanceTo(now + MINUTE);
  for (const name of [
    pick(Object.keys(atAnyTime)),
    pick(["move", "compress"]),
    pick(Object.keys(afterwards)),
  ])
    await happen(name, "afterwards");

  isDown = false;
  agent.advanceTo(now + 2 * DAY);
  for (const name of ["serve", "pause", "stop"] as const) await atAnyTime[name]();
  const told = story.join(", ");
  expect(await beginImport().result, told).toMatchObject({ code: 0 });
  const count = spans.length;
  agent.moveFiles();
  await beginImport().result;
  expect.soft(spans.length, `a further import sent spans: ${told}`).toBe(count);

  const byId = new Map(spans.map((span) => [span.spanId, span]));
  const repeats = spans.filter((span) => {
    const last = byId.get(span.spanId);
    return last !== span && !(inDoubt.has(span.spanId) && last?.traceId === span.traceId);
  });
  const orphans = spans.filter(
    ({ parentSpanId, traceId }) => parentSpanId && byId.get(parentSpanId)?.traceId !== traceId,
  );
  const names = (found: WireSpan[]) => found.map(({ name }) => name);
  expect.soft(names(repeats), `repeats: ${told}`).toEqual([]);
  expect.soft(names(orphans), `orphans: ${told}`).toEqual([]);
  expect(tokensOf([...byId.values()].map(usageOf)), told).toEqual(tokensOfTruth(visibleCalls(log)));
});
