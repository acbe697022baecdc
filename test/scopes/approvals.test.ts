import { expect, test } from "vitest";
import { hookLogs, trace } from "../support/recordings.ts";
import { play, script } from "../support/scripts.ts";

const waits = (traced) =>
  Object.fromEntries(
    traced
      .ends("tool")
      .filter(({ metadata }) => metadata.approval_wait_ms !== undefined)
      .map(({ start, metadata }) => [start.toolCallId, Math.round(metadata.approval_wait_ms)]),
  );

const call = (command) => ({ prompt_id: "p", tool_name: "Bash", tool_input: { command } });
const begin = (id) => ["PreToolUse", { ...call(id), tool_use_id: id }];
const ask = (id) => ["PermissionRequest", call(id)];
const end = (id, duration_ms) => ["PostToolUse", { ...call(id), tool_use_id: id, duration_ms }];

test.each([[false], [true]])("a recorded approval and refusal are timed (transcripts: %s)", async (joins) => {
  const log = hookLogs.find(({ name }) => name === "claude-code/11-interactive");
  const at = (hook, nth = 0) =>
    Date.parse(log.hooks.filter(({ payload }) => payload.hook_event_name === hook)[nth].ts);

  const found = waits(await trace(log.hooks, { transcripts: joins && log.home }));

  expect(Object.keys(found)).toEqual(["toolu_mock_001", "toolu_mock_002"]);
  expect(found.toolu_mock_001).toBeCloseTo(at("PostToolUse") - 97 - at("PermissionRequest"), -1);
  expect(found.toolu_mock_002).toBeCloseTo(at("Interrupt") - at("PermissionRequest", 1), -2);
});

test("parallel calls of one tool are told apart by their arguments", async () => {
  const steps = [begin("a"), begin("b"), begin("c"), ask("a"), 1000, ask("b"), 4000];
  const traced = await play("claude-code", ...steps, end("a", 4000), end("b", 20), end("c", 5000));
  expect(waits(traced)).toEqual({ a: 1020, b: 4000 });
});

test("the wait is absent where nothing shows when it ended", async () => {
  const interrupted = await play("claude-code", begin("a"), ask("a"), 1000, [
    "Interrupt",
    { prompt_id: "p" },
  ]);
  const untimed = script("claude-code", begin("a"), ask("a"), 1000, end("a", 5));

  expect(waits(interrupted)).toEqual({});
  expect(waits(await play("claude-code", begin("a"), ask("a"), 1000, end("a")))).toEqual({});
  expect(waits(await trace(untimed.map((hook) => ({ ...hook, timeInferred: true }))))).toEqual({});
});
