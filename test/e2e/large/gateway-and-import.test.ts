// A gateway and `import` that share a collector and a state directory.
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { eventsOf, scratch } from "../../cli/running.ts";
import { attributesOf, json, mockCollector, spansIn } from "../../exporters/support/collector.ts";
import { PATIENCE } from "../../gateway/support/gateways.ts";
import { RECORDINGS, Scene } from "../../stored/scene.mjs";
import { recordings } from "../../support/recordings.ts";
import { tokensOfTruth, visibleCalls } from "../../support/truth.ts";

const TWO_DAYS = 2880;
const sum = (counts) => counts.reduce((total, count) => total + Number(count ?? 0), 0);
const tokensIn = (spans) => sum(spans.map((span) => attributesOf(span)["gen_ai.usage.output_tokens"]));
const callsOf = (name) => visibleCalls(recordings.find((recording) => recording.name === name));
const truthOf = (name) => tokensOfTruth(callsOf(name)).output;

async function importTo(scene, url, minutes) {
  const args = ["import", "--state", scene.state, "--agent-home", scene.home, "--otlp", url];
  expect(await scene.node([scene.cli, ...args], minutes).result).toMatchObject({ code: 0 });
}

async function serving(scene, url) {
  const gateway = await scene.serve(url, 1);
  onTestFinished(() => void gateway.child.kill("SIGKILL"));
  const stop = (signal) => gateway.child.kill(signal) && gateway.result;
  return { post: gateway.post, stop };
}

function expectWholeTraces(spans, name) {
  const ids = new Set(spans.map(({ traceId, spanId }) => traceId + spanId));
  expect(tokensIn(spans)).toBe(truthOf(name));
  expect(ids.size).toBe(spans.length);
  expect(
    spans.filter(({ traceId, parentSpanId }) => parentSpanId && !ids.has(traceId + parentSpanId)),
  ).toEqual([]);
}

it("an import sends nothing that a gateway holds, during an outage and after a kill", async () => {
  let isDown = true;
  const collector = await mockCollector((response, index) => json(isDown ? 503 : 200)(response, index));
  const scene = new Scene(scratch(), "codex");
  const gateway = await serving(scene, collector.url);
  await gateway.post(0, scene.hooks.length);
  await expect.poll(() => collector.requests.length, PATIENCE).toBeGreaterThan(0);
  await gateway.stop("SIGKILL");
  const refused = collector.requests.length;
  isDown = false;

  await importTo(scene, collector.url, 2);
  expect(collector.requests).toHaveLength(refused);

  await (await serving(scene, collector.url)).stop("SIGTERM");
  await importTo(scene, collector.url, TWO_DAYS);
  expectWholeTraces(
    collector.requests.slice(refused).flatMap(({ body }) => spansIn(body)),
    RECORDINGS.codex,
  );
});

it("a gateway that joins midway leaves out what an import has sent", async () => {
  const name = "claude-code/02-parallel-tools";
  const collector = await mockCollector();
  const scene = new Scene(scratch(), "claude-code");
  scene.recording = join("fixtures", name);
  scene.hooks = eventsOf(readFileSync(join(scene.recording, "hooks.jsonl"), "utf8"));
  const joinAt = scene.hooks.findLastIndex(({ payload }) => payload.hook_event_name === "UserPromptSubmit");
  scene.growTo(joinAt);
  await importTo(scene, collector.url, TWO_DAYS);
  expect(tokensIn(collector.spans())).toBeGreaterThan(0);

  const gateway = await serving(scene, collector.url);
  await gateway.post(joinAt, scene.hooks.length);
  await gateway.stop("SIGTERM");

  expectWholeTraces(collector.spans(), name);
  const roots = collector.spans().filter(({ name }) => name.startsWith("session"));
  expect(sum(roots.map((span) => attributesOf(span)["turnscope.total_usage.output_tokens"]))).toBe(
    truthOf(name),
  );
});

describe.each(Object.keys(RECORDINGS))("after 0.1.0's gateway traced part of a session of %s", (agent) => {
  it("an import sends only the rest", async () => {
    const scene = new Scene(scratch(), agent);
    for (const { path, text } of JSON.parse(
      readFileSync(`fixtures/stored/0.1.0/gateway-${agent}.json`, "utf8"),
    )) {
      mkdirSync(dirname(join(scene.root, path)), { recursive: true });
      writeFileSync(join(scene.root, path), text);
    }
    scene.growTo(scene.hooks.length);
    // What that gateway sent or still holds is what its journal gives.
    const { stdout } = await scene.node([scene.cli, "replay", scene.state, "--atof", "-"], 1).result;
    const held = sum(eventsOf(stdout).map(({ metadata }) => metadata.usage?.output_tokens));
    const collector = await mockCollector();

    await importTo(scene, collector.url, TWO_DAYS);

    expect(held).toBeGreaterThan(0);
    expect(held + tokensIn(collector.spans())).toBe(truthOf(RECORDINGS[agent]));
  });
});
