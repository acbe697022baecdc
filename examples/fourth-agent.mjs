import { createNormalizer, rule, treeExporter } from "turnscope";
import { z } from "zod";

const call = z.object({ id: z.string(), tool: z.string(), failed: z.boolean().optional() });

const robot = {
  name: "robot",
  envelope: z
    .object({ kind: z.string(), chat: z.string() })
    .transform(({ kind, chat }) => ({ hook: kind, sessionId: chat })),
  hooks: {
    asked: rule(z.object({ text: z.string() }), ({ text }) => ({
      type: "run.start",
      prompt: text,
      withTurn: true,
    })),
    calling: rule(call, ({ id, tool }) => ({ type: "tool.start", id, name: tool })),
    called: rule(call, ({ id, tool, failed }) => ({
      type: "tool.end",
      id,
      name: tool,
      outcome: failed ? "error" : "ok",
    })),
    answered: () => [{ type: "turn.end", outcome: "ok" }, { type: "run.end" }],
  },
};

const normalizer = createNormalizer({
  agents: [robot],
  exporters: [treeExporter({ stream: process.stdout, durations: false })],
});
normalizer.ingest("robot", { chat: "c1", kind: "asked", text: "Tidy up" });
normalizer.ingest("robot", { chat: "c1", kind: "calling", id: "1", tool: "sweep" });
normalizer.ingest("robot", { chat: "c1", kind: "called", id: "1", tool: "sweep", failed: true });
normalizer.ingest("robot", { chat: "c1", kind: "answered" });
await normalizer.shutdown();
