import type { ScopeEvent } from "../core/events.ts";
import { BatchQueue } from "./batch-queue.ts";
import type { Destination } from "./destinations.ts";
import type { Exporter } from "./exporter.ts";

const MAX_BATCH_BYTES = 2 ** 20;

interface TextExporterOptions {
  readonly name: string;
  /** What one piece of text is called in a message, in the plural. */
  readonly noun: string;
  readonly maxQueueBytes?: number | undefined;
  readonly delayMs?: number | undefined;
  /** Called after the options have been checked. */
  open(): Destination;
  /** Whole lines, or nothing. */
  textOf(event: ScopeEvent): string | undefined;
}

/** An exporter that turns events into lines and writes them in batches. */
export function textExporter(options: TextExporterOptions): Required<Exporter> {
  const { name, noun, maxQueueBytes, textOf } = options;
  const queue = new BatchQueue<null, Buffer>({
    noun,
    maxQueueBytes,
    maxBatchBytes: MAX_BATCH_BYTES,
    delayMs: options.delayMs,
    pack: (text) => Buffer.from(text),
    send: (lines) => destination.write(lines).then(() => undefined),
  });
  const destination = options.open();
  let closing: Promise<void> | undefined;

  return {
    name,
    open(report): void {
      queue.report = report;
    },
    export(event): void {
      const text = textOf(event);
      if (text !== undefined) queue.add(text, null);
    },
    ready: () => queue.ready(),
    flush: () => queue.flush(),
    shutdown: () => (closing ??= queue.close().then(() => destination.close())),
  };
}
