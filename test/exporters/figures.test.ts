import { expect, test } from "vitest";
import { renderTree } from "../../src/exporters/tree-text.ts";
import { usageTable } from "../../src/exporters/usage-table.ts";
import { renderUsage } from "../../src/reports/model-table-text.ts";

const usage = { input_tokens: 100, output_tokens: 4 };

function endOf(role, [from, at], facts = {}, more = {}) {
  const metadata = { agent_kind: "codex", outcome: "ok", ...facts };
  const start = { role, name: "m", model: "m", at: from, data: null, metadata };
  return { kind: "end", start, at, metadata, marks: [], sessionUuid: "s", runUuid: "r", ...more };
}

const lineOf = (end) => renderTree({ start: end.start, end, children: [], marks: [] });

function tableOf(since, ...ends) {
  const table = usageTable(since);
  for (const end of ends) table.export(end);
  return table.rows();
}

test("a tool's wait for approval stands apart from its running time", () => {
  expect(lineOf(endOf("tool", [0, 7_097_000], { approval_wait_ms: 7000 }))).toBe(
    "tool m  97ms  after 7.0s waiting for approval\n",
  );
});

test("partial usage bounds only the output and the cost, on the call's own line and in the table", () => {
  const call = endOf("llm", [0, 1e6], { usage, cost_usd: 0.5, partial_usage: true, service_tier: "fast" });
  expect(lineOf(call)).toContain("fast tier, 100 in / ≥4 out, ≥$0.50");
  expect(renderUsage(tableOf(0, call))).toMatch(/^Total .* {2}100 +0 +≥4 +≥\$0\.50$/m);
});

test("a call without usage and missing history are gaps, and a refused call is none", () => {
  const call = endOf("llm", [0, 1], { usage, cost_usd: 0.5 });
  const session = endOf("session", [0, 9], {}, { marks: [{ name: "history_missing", at: 0 }] });
  const others = [endOf("llm", [1, 2]), session, endOf("llm", [1, 2], { http_status: 429 })];
  expect(others.map((other) => tableOf(0, call, other)[0].calls_without_usage)).toEqual([1, 1, 0]);
});

test("a run that straddles the window counts with only its later calls and failures", () => {
  const rows = tableOf(
    10,
    ...[2, 12].flatMap((at) => [
      endOf("llm", [at - 1, at], { usage, cost_usd: 1 }),
      endOf("tool", [at, at + 1], { outcome: "error" }),
    ]),
    endOf("run", [0, 14], { failed_tools: 2 }),
    endOf("session", [0, 15], { total_usage: { input_tokens: 200, output_tokens: 8 }, total_cost_usd: 2 }),
  );
  expect(rows).toMatchObject([{ runs: 1, failed_tools: 1, ...usage, cost_usd: 1 }]);
});

test("tokens that no call reported are unknown, not 0", () => {
  expect(renderUsage(tableOf(0, endOf("llm", [0, 1])))).toMatch(/^Total .* \? +\? +\? +\?$/m);
});
