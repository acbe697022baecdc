/** Plays a recording's model traffic through the tap, beside its hooks. */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { createTap, type TappedCall } from "../../src/api/models.ts";
import { parseTime } from "../../src/core/time.ts";
import { createNormalizer, memoryExporter } from "../../src/index.ts";
import { ingestAll } from "./recordings.ts";

/** Codex's warm-up frames are played too, but are no calls. */
export const isCall = (row) => row.request.generate !== false;

export function readTraffic({ directory, truth }) {
  const rows = readFileSync(join(directory, "model.jsonl"), "utf8")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  // A log of the server's side does not say who closed the connection.
  for (const [index, row] of rows.filter(isCall).entries()) {
    const { incomplete = "", outcome } = truth?.llm_calls[index] ?? {};
    row.hungUp = incomplete.includes("client") || outcome === "interrupted";
  }
  return rows;
}

function writeInChunks(call, bytes, size) {
  for (let at = 0; at < bytes.length; at += size) call?.write(bytes.subarray(at, at + size));
}

/** A response comes at its first byte's time, except for the byte that completes its last event. */
function stepsOf(row, { chunkSize, endDelay }) {
  const bytes = Buffer.from(row.response);
  const split =
    bytes.length - (/message_stop|response\.(completed|failed)|\[DONE]|"error"/.test(row.response) ? 1 : 0);
  let call: TappedCall | undefined;
  const request = { url: row.path, headers: row.headers, body: Buffer.from(JSON.stringify(row.request)) };
  const begin = () => {
    call?.respond(row.status, row.response_headers);
    writeInChunks(call, bytes.subarray(0, split), chunkSize);
  };
  const finish = () => {
    call?.write(bytes.subarray(split));
    if (row.hungUp) call?.cancel();
    else call?.end();
  };
  return [
    { at: parseTime(row.started_at), play: ({ tap }) => (call = tap.start(request)) },
    { at: parseTime(row.first_byte_at), play: begin },
    { at: parseTime(row.ended_at), delay: endDelay, play: finish },
  ];
}

/** Delays are in microseconds. They change when something arrives, and not the time that it bears. */
export function timeline(rows, hooks, { chunkSize = 2 ** 20, hookDelay = 0, endDelay = 0 } = {}) {
  const hookSteps = hooks.map((hook) => ({
    at: hook.arrivesAt ?? parseTime(hook.ts),
    delay: hookDelay,
    play: ({ normalizer }) => ingestAll(normalizer, [hook]),
  }));
  const arrival = ({ at, delay = 0 }) => at + delay;
  return [...hookSteps, ...rows.flatMap((row) => stepsOf(row, { chunkSize, endDelay }))].sort(
    (a, b) => arrival(a) - arrival(b),
  );
}

/** A tap on a normalizer, with a clock that the test sets. */
export function tapped(options = {}) {
  const memory = memoryExporter();
  const diagnostics = [];
  const settings = {
    exporters: [memory],
    onDiagnostic: (diagnostic) => diagnostics.push(diagnostic),
    ...options,
  };
  const rig = {
    at: parseTime("2026-01-01T00:00:00Z"),
    memory,
    normalizer: createNormalizer(settings),
    /** Carries on in a new normalizer, from a snapshot. */
    restart() {
      rig.normalizer = createNormalizer({ ...settings, restore: rig.normalizer.snapshot() });
    },
    async finish() {
      await rig.normalizer.shutdown();
      return Object.assign(memory, { diagnostics, stats: rig.normalizer.stats() });
    },
  };
  const traffic = {
    agents: rig.normalizer.traffic.agents,
    record: (seen) => rig.normalizer.traffic.record(seen),
    report: (diagnostic) => rig.normalizer.traffic.report(diagnostic),
  };
  return Object.assign(rig, { tap: createTap({ traffic }, { clock: () => rig.at }) });
}

export function play(steps, options) {
  const rig = tapped(options);
  for (const step of steps) {
    rig.at = step.at ?? rig.at;
    step.play(rig);
  }
  return rig.finish();
}
