import { atofExporter, createNormalizer, otelExporter } from "turnscope";

const normalizer = createNormalizer({
  exporters: [atofExporter({ path: "trace.atof.jsonl" }), otelExporter()],
});
const context = { tenant: "acme", attributes: { "user.id": "user-1" } };
const ids = { session_id: "s1", prompt_id: "p1" };
normalizer.ingest("claude-code", { ...ids, hook_event_name: "UserPromptSubmit", prompt: "Hi" }, context);
normalizer.ingest("claude-code", { ...ids, hook_event_name: "Stop" }, context);
await normalizer.shutdown();
