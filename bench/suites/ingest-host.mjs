// usage: ingest-host.mjs LOG
// Times each `ingest` call of an embedded normalizer that writes ATOF, and the `JSON.parse` before it. Prints JSON.
import { createReadStream } from "node:fs";
import { Writable } from "node:stream";
import { readLines } from "../../dist/core/lines.js";
import { atofExporter, createNormalizer } from "../../dist/index.js";

const stream = new Writable({ write: (_chunk, _encoding, done) => done() });
const normalizer = createNormalizer({ exporters: [atofExporter({ stream })] });
const [parses, ingests] = [[], []];
for await (const lines of readLines(createReadStream(process.argv[2]))) {
  for (const line of lines) {
    const began = performance.now();
    const { agent, payload, ts } = JSON.parse(line);
    const parsed = performance.now();
    normalizer.ingest(agent, payload, { time: ts });
    ingests.push(performance.now() - parsed);
    parses.push(parsed - began);
  }
  await normalizer.ready();
}
await normalizer.shutdown();

function microsOf(millis) {
  const sorted = Float64Array.from(millis, (value) => value * 1000).sort();
  const at = (share) => sorted[Math.floor(sorted.length * share)];
  return { mean: sorted.reduce((sum, value) => sum + value) / sorted.length, median: at(0.5), p99: at(0.99) };
}
console.log(
  JSON.stringify({ parse: microsOf(parses), ingest: microsOf(ingests), stats: normalizer.stats() }),
);
