import type { Report } from "../core/diagnostics.ts";
import type { Attributes, ScopeEvent } from "../core/events.ts";
import { BatchQueue } from "../exporters/batch-queue.ts";
import { encodeSpan, requestOf } from "../exporters/otel/otlp-json.ts";
import type { OtelSettings } from "../exporters/otel/settings.ts";
import { spanOf } from "../exporters/otel/span.ts";
import type { JournalSettings } from "../journal/records.ts";
import { Courier } from "./courier.ts";
import { type Cause, type DurableOutput, MAX_UNWRITTEN_BYTES } from "./durable-output.ts";
import type { OtlpTarget } from "./options.ts";
import type { Outbox, SpanPlace } from "./outbox.ts";

/** While the collector is away, a batch may as well fill up, so that an outage leaves few files. */
const OUTAGE_DELAY_MS = 30_000;

/** Gathers spans into requests for the outbox. Until they are in it, the journal can make them again. */
export class SpanOutput implements DurableOutput {
  readonly name = "otel";
  readonly #courier: Courier | undefined;
  readonly #outbox: Outbox;
  readonly #settings: OtelSettings;
  readonly #queue: BatchQueue<SpanPlace, { body: Buffer; last: SpanPlace }>;
  #last: SpanPlace = { position: -1, index: 0 };

  constructor(outbox: Outbox, { settings, endpoint }: OtlpTarget, report: Report) {
    const courier = endpoint && new Courier(outbox, endpoint, report);
    this.#courier = courier;
    this.#outbox = outbox;
    this.#settings = settings;
    this.#queue = new BatchQueue({
      noun: "spans",
      maxQueueBytes: MAX_UNWRITTEN_BYTES,
      maxBatchBytes: settings.maxBatchBytes - requestOf(Buffer.alloc(0), settings.resource).length,
      maxBatchItems: settings.maxBatchSpans,
      get delayMs(): number {
        return courier?.isFailing ? OUTAGE_DELAY_MS : settings.delayMs;
      },
      pack: (json, places) => ({
        body: requestOf(json, settings.resource),
        last: places.at(-1) as SpanPlace,
      }),
      async send({ body, last }, count): Promise<undefined> {
        await outbox.put(body, count, last);
        courier?.wake();
      },
    });
    this.#queue.report = report;
    if (!courier) return;
    courier.onRoom = () => void this.secure();
    courier.wake();
  }

  journaled(mask: (labels: Attributes) => Attributes): JournalSettings {
    return { spans: { ...this.#settings, resource: mask(this.#settings.resource) } };
  }

  export(event: ScopeEvent, { position }: Cause): void {
    if (event.kind !== "end") return;
    this.#last = { position, index: position === this.#last.position ? this.#last.index + 1 : 0 };
    if (!this.#outbox.has(this.#last)) this.#queue.add(encodeSpan(spanOf(event, this.#settings)), this.#last);
  }

  async secure(): Promise<undefined> {
    await this.#queue.flush();
  }

  async flush(): Promise<void> {
    await this.secure();
    await this.#courier?.drain();
  }

  async stop(): Promise<void> {
    await this.secure();
    await this.#courier?.stop();
    for (const { spans } of this.#outbox.heldInMemory()) {
      const message = "Spans were lost, since neither the disk nor the collector would take them.";
      this.#queue.report({ code: "export_failed", message, count: spans });
    }
  }
}

/** For a start without a collector. The spans that an earlier start owed go to the outbox, and wait there. */
export function owedSpans(outbox: Outbox, allowsContent: boolean, report: Report): DurableOutput {
  let output: SpanOutput | undefined;
  return {
    name: "otel",
    export(event, cause): void {
      const { spans } = cause.earlier;
      if (!spans) return;
      output ??= new SpanOutput(
        outbox,
        { settings: { ...spans, content: spans.content && allowsContent } },
        report,
      );
      output.export(event, cause);
    },
    secure: async () => output?.secure(),
    flush: async () => output?.flush(),
    stop: async () => output?.stop(),
  };
}
