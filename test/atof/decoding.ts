import { atofLine } from "../../src/atof/line.ts";
import { AtofDecoder, type DecoderOptions } from "../../src/atof/reading/decoder.ts";
import type { ScopeEvent } from "../../src/core/events.ts";
import { spanOf } from "../../src/exporters/otel/span.ts";
import { memoryExporter } from "../../src/index.ts";
import { createMasker } from "../../src/masking/masker.ts";
import { anySpending } from "../../src/models/any-usage.ts";

export const linesOf = (events: ScopeEvent[]): string[] => events.map(atofLine);

export function decode(lines: string[], options: Partial<DecoderOptions> = {}) {
  const memory = memoryExporter();
  const decoder = new AtofDecoder({
    masker: createMasker(),
    spendingOf: anySpending,
    emit: memory.export,
    ...options,
  });
  for (const line of lines) decoder.add(JSON.parse(line), line.length);
  const writtenEarly = memory.events.length;
  Array.from(decoder.finish());
  return { ...memory, writtenEarly, counts: decoder.counts };
}

export function spansOf(events: ScopeEvent[], tracePer: "run" | "session" = "session") {
  return events
    .filter((event) => event.kind === "end")
    .map((end) => spanOf(end, { content: true, tracePer, cacheWriteName: "cache_write" }))
    .sort((a, b) => a.spanId.localeCompare(b.spanId));
}
