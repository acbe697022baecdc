// Real agents, traced live and then imported to the same collector, all with default flags.
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import { describe, expect, test } from "vitest";
import { attributesOf, spansIn, type WireSpan } from "../exporters/support/collector.ts";
import { AGENTS } from "./support/agents.ts";
import { sandboxFor } from "./support/conversations.ts";
import type { Sandbox } from "./support/sandbox.ts";
import { eventually } from "./support/traces.ts";

const sum = (counts: unknown[]): number => counts.reduce<number>((all, each) => all + Number(each ?? 0), 0);
const runsIn = (spans: WireSpan[]): WireSpan[] =>
  spans.filter((span) => span.name.startsWith("invoke_agent"));

async function collectorIn(box: Sandbox): Promise<{ url: string; spans: WireSpan[] }> {
  const spans: WireSpan[] = [];
  const server = createServer(async (request, response) => {
    spans.push(...spansIn(await buffer(request)));
    response.writeHead(200, { "content-type": "application/json" }).end("{}");
  });
  return { url: await box.network.host(server), spans };
}

function expectEachCallOnce(spans: WireSpan[], { model }: Sandbox): void {
  const ids = new Set(spans.map(({ traceId, spanId }) => traceId + spanId));
  expect(sum(spans.map((span) => attributesOf(span)["gen_ai.usage.output_tokens"]))).toBe(
    sum(model.calls.map(({ tokens }) => tokens?.output)),
  );
  expect(new Set(spans.map(({ spanId }) => spanId)).size).toBe(spans.length);
  expect(spans.filter(({ traceId, parentSpanId: id }) => id && !ids.has(traceId + id))).toEqual([]);
}

describe.for(AGENTS)("$name", (agent) => {
  test("an import adds to `install` and `run` only the run that both missed", async () => {
    const box = await sandboxFor(agent);
    const { url, spans } = await collectorIn(box);
    async function imported(): Promise<WireSpan[]> {
      const before = spans.length;
      expect(await box.run("turnscope", "import", "--otlp", url)).toMatchObject({ code: 0 });
      return spans.slice(before);
    }
    const work = (text: string): void => box.model.script({ tools: [agent.shell("echo one")] }, { text });

    await box.run("turnscope", "install", agent.name, "--otlp", url);
    work("One.");
    await box.run(agent.command, ...agent.prompt("First."));
    await eventually(() => expect(spans.filter(({ name }) => name.startsWith("session"))).toHaveLength(1));
    expect(await imported()).toEqual([]);
    await box.run("turnscope", "uninstall", agent.name);

    work("Two.");
    await box.run(agent.command, ...agent.resume("Second."));
    work("Three.");
    await box.run("turnscope", "run", "--otlp", url, "--", agent.command, ...agent.resume("Third."));
    expect(runsIn(spans)).toHaveLength(2);

    expect(runsIn(await imported())).toHaveLength(1);
    expect(await imported()).toEqual([]);
    expectEachCallOnce(spans, box);
  });
});
