import { appendFileSync } from "node:fs";
import { join, relative } from "node:path";
import { vi } from "vitest";
import { parseTime } from "../../src/core/time.ts";
import { createNormalizer, memoryExporter } from "../../src/index.ts";
import { changedHome, filesIn, rowsOf } from "./homes.ts";

/** Each scope with its place and outcome, in no order, since clocks differ between these runs. */
export function shape(traced) {
  const starts = new Map(traced.events.map((event) => [event.uuid, event]));
  const describe = ({ start, metadata: m }) =>
    [
      m.session_id,
      start.role,
      start.name,
      start.toolCallId,
      starts.get(start.parentUuid)?.role,
      m.run_seq,
      m.turn_seq,
      m.outcome,
      m.usage?.input_tokens,
    ].join();
  return traced.ends().map(describe).sort();
}

/** Plays a recording at its own pace, on a fake clock, writing each row `lag` or `lag(row)` ms after its time. */
export async function live(log, lag, hooks = log.hooks, delayOf = (_index) => 0) {
  const home = changedHome(log, () => "");
  const millis = (time) => parseTime(time) / 1000;
  const steps = hooks.map((hook, index) => ({ at: millis(hook.ts) + delayOf(index), hook }));
  const ends = hooks.filter(({ payload }) =>
    /^SessionEnd|session_shutdown/.test(payload.hook_event_name ?? payload.type),
  );
  for (const path of filesIn(log.home)) {
    let [at, written] = [0, 0];
    const rows = rowsOf(path);
    for (const row of rows) {
      at = Math.max(at, millis(row.timestamp ?? rows.find(({ timestamp }) => timestamp).timestamp));
      // An agent flushes its files before it exits.
      const exit =
        ends.map(({ ts }) => millis(ts) - 0.001).find((end) => end >= at) ?? Number.POSITIVE_INFINITY;
      written = Math.max(written, Math.min(at + (typeof lag === "function" ? lag(row) : lag), exit));
      steps.push({ at: written, path: join(home, relative(log.home, path)), row });
    }
  }
  steps.sort((a, b) => a.at - b.at);
  vi.useFakeTimers({ now: steps[0].at });
  const memory = memoryExporter();
  const writtenAt = new Map();
  const clock = { export: (event) => void writtenAt.set(event, Date.now() * 1000) };
  const normalizer = createNormalizer({ exporters: [memory, clock], transcripts: home });
  for (const { at, hook, path, row } of steps) {
    vi.advanceTimersByTime(Math.max(0, Math.floor(at) - Date.now()));
    if (hook) normalizer.ingest(hook.agent, hook.payload, { time: hook.ts });
    else appendFileSync(path, `${JSON.stringify(row)}\n`);
  }
  vi.advanceTimersByTime(3000);
  const beforeShutdown = memory.ends();
  await normalizer.shutdown();
  return Object.assign(memory, { beforeShutdown, writtenAt });
}
