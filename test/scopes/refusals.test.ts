import { expect, it } from "vitest";
import type { ScopeEnd, ScopeEvent } from "../../src/core/events.ts";
import type { Signal } from "../../src/core/signals.ts";
import { spanOf } from "../../src/exporters/otel/span.ts";
import { builtInAgents } from "../../src/index.ts";
import { Pipeline } from "../../src/pipeline/pipeline.ts";

it("keeps a rule's refusal when the agent reports a failure, and gives its name to a span without content", () => {
  const events: ScopeEvent[] = [];
  const pipeline = new Pipeline({
    agents: builtInAgents,
    exporters: [{ export: (event) => void events.push(event) }],
  });
  const signals: Signal[] = [
    { type: "transcript", following: true },
    { type: "tool.start", id: "1", name: "bash" },
    { type: "mark", toolId: "1", name: "policy_rewrite", reason: "pnpm" },
    { type: "tool.end", id: "1", outcome: "blocked", rule: "no-rm", error: "Not that." },
    { type: "tool.end", id: "1", outcome: "error", error: "Tool failed." },
    { type: "transcript", following: false },
  ];
  for (const [at, signal] of signals.entries()) {
    const observation = { source: "hook", hook: `hook${at}`, at, signals: [signal] } as const;
    pipeline.apply({ session: { agent: "pi", sessionId: "s" }, observation });
  }
  const end = events.find((event) => event.kind === "end") as ScopeEnd;
  expect(end).toMatchObject({ error: "Not that.", metadata: { outcome: "blocked", rule: "no-rm" } });

  const span = spanOf(end, { content: false, tracePer: "run", cacheWriteName: "cache_write" });
  expect(span.attributes).toContainEqual(["turnscope.rule", "no-rm"]);
  expect(span.events[0]?.attributes).toContainEqual(["turnscope.reason", "pnpm"]);
  expect(JSON.stringify(span)).not.toContain("Not that.");
});
