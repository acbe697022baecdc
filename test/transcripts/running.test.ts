import { afterEach, expect, test, vi } from "vitest";
import { hookLogs } from "../support/recordings.ts";
import { live } from "./live.ts";

afterEach(() => vi.useRealTimers());

test("a tool that is still running is in the live trace within two seconds", async () => {
  const log = hookLogs.find(({ name }) => name === "claude-code/11-interactive");
  const traced = await live(log, 50);
  const slow = traced.ends("tool").filter(({ start, at }) => at - start.at > 2.5e6);

  expect(slow.length).toBeGreaterThan(1);
  for (const { start } of slow) expect(traced.writtenAt.get(start) - start.at).toBeLessThan(2e6);
});
