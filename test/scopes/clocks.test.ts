import { afterEach, expect, test, vi } from "vitest";
import { createNormalizer, memoryExporter } from "../../src/index.ts";
import { trace } from "../support/recordings.ts";
import { HOUR, MINUTE, START } from "../support/scripts.ts";

afterEach(() => vi.useRealTimers());

const payloadOf = (session_id, hook_event_name) => ({ session_id, hook_event_name, prompt_id: "p" });
const hook = (tenant, session, name, ts) => ({
  agent: "claude-code",
  tenant,
  ts,
  payload: payloadOf(session, name),
});
const runsOf = (traced, session) =>
  traced.ends("run").flatMap(({ metadata }) => (metadata.session_id === session ? [metadata.outcome] : []));

test.each([["ours"], [undefined]])("a tenant two hours ahead closes no run of tenant %s", async (tenant) => {
  const traced = await trace([
    hook(tenant, "a", "UserPromptSubmit", START),
    hook("theirs", "b", "UserPromptSubmit", START + 2 * HOUR),
    hook(tenant, "a", "Stop", START + 1000),
  ]);
  expect(runsOf(traced, "a")).toEqual(["ok"]);
});

test("in a replay, a tenant's later hooks still close its own silent runs", async () => {
  const memory = memoryExporter();
  const normalizer = createNormalizer({ exporters: [memory], timers: false });
  normalizer.ingest("claude-code", payloadOf("a", "UserPromptSubmit"), { tenant: "t", time: START });
  normalizer.ingest("claude-code", payloadOf("b", "UserPromptSubmit"), {
    tenant: "t",
    time: START + 2 * HOUR,
  });
  expect(runsOf(memory, "a")).toEqual(["unknown"]);
});

test.each([
  [2 * HOUR, ["right", "wrong"]],
  [2 * HOUR, ["wrong", "right"]],
  [-2 * HOUR, ["right", "wrong"]],
  [-2 * HOUR, ["wrong", "right"]],
])("live, a clock that is off by %d ms cuts no run short, in the order %s", (skew, order) => {
  vi.useFakeTimers({ now: START });
  const memory = memoryExporter();
  const normalizer = createNormalizer({ exporters: [memory] });
  for (const name of ["UserPromptSubmit", "Stop"]) {
    for (const session of order) {
      const time = Date.now() + (session === "wrong" ? skew : 0);
      normalizer.ingest("claude-code", payloadOf(session, name), { time });
    }
    vi.advanceTimersByTime(2 * MINUTE);
  }
  vi.advanceTimersByTime(10 * MINUTE);

  expect(order.map((session) => runsOf(memory, session))).toEqual([["ok"], ["ok"]]);
});
