import type { Report } from "../../core/diagnostics.ts";
import type { ScopeEvent } from "../../core/events.ts";
import { BatchQueue } from "../../exporters/batch-queue.ts";
import { encodeSpan, requestOf } from "../../exporters/otel/otlp-json.ts";
import type { Endpoint, OtelSettings } from "../../exporters/otel/settings.ts";
import { spanOf } from "../../exporters/otel/span.ts";
import { Courier } from "./courier.ts";
import { MAX_UNWRITTEN_BYTES } from "./limits.ts";
import type { Outbox, SpanPlace } from "./outbox.ts";

/** While the collector is away, a batch may as well fill up, so that an outage leaves few files. */
const OUTAGE_DELAY_MS = 30_000;

export interface OtlpTarget {
  readonly settings: OtelSettings;
  /** Without one, the spans stay in the outbox. */
  readonly endpoint?: Endpoint;
}

/** Gathers spans into requests for the outbox. Until they are in it, the journal can make them again. */
export class SpanOutput {
  readonly courier: Courier | undefined;
  readonly #outbox: Outbox;
  readonly #settings: OtelSettings;
  readonly #queue: BatchQueue<SpanPlace, { body: Buffer; last: SpanPlace }>;
  #last: SpanPlace = { position: -1, index: 0 };

  constructor(outbox: Outbox, { settings, endpoint }: OtlpTarget, report: Report) {
    const courier = endpoint && new Courier(outbox, endpoint, report);
    this.courier = courier;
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
    courier.onRoom = () => void this.seal();
    courier.wake();
  }

  /** `position` is that of the record that caused the event. */
  export(event: ScopeEvent, position: number): void {
    if (event.kind !== "end") return;
    this.#last = { position, index: position === this.#last.position ? this.#last.index + 1 : 0 };
    if (!this.#outbox.has(this.#last)) this.#queue.add(encodeSpan(spanOf(event, this.#settings)), this.#last);
  }

  /** Resolves when every span so far is in the outbox. */
  seal(): Promise<void> {
    return this.#queue.flush();
  }
}
