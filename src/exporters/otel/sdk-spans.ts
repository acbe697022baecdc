import { type HrTime, ROOT_CONTEXT, SpanKind, SpanStatusCode, TraceFlags, trace } from "@opentelemetry/api";
import { resourceFromAttributes } from "@opentelemetry/resources";
import {
  AlwaysOnSampler,
  BasicTracerProvider,
  type ReadableSpan,
  type SpanExporter,
} from "@opentelemetry/sdk-trace-base";
import { messageOf } from "../../core/diagnostics.ts";
import type { Attributes, Micros } from "../../core/events.ts";
import type { SendResult } from "./send-result.ts";
import type { OtelSettings } from "./settings.ts";
import { SCOPE_NAME, type Span } from "./span.ts";

const EXPORT_SUCCESS = 0;
const NO_LIMIT = Number.POSITIVE_INFINITY;

/** Returns a function that gives a batch to a `SpanExporter` as the SDK's own spans. It never rejects. */
export function spanSender(
  exporter: SpanExporter,
  { resource, timeoutMs }: Pick<OtelSettings, "resource" | "timeoutMs">,
): (spans: readonly Span[]) => Promise<SendResult> {
  const record = recorder(resource);
  return async (spans) => {
    let timer: NodeJS.Timeout | undefined;
    try {
      await new Promise<void>((resolve, reject) => {
        timer = setTimeout(() => reject(new Error(`no answer in ${timeoutMs} ms`)), timeoutMs);
        exporter.export(record(spans), ({ code, error }) => {
          if (code === EXPORT_SUCCESS) resolve();
          else reject(error ?? new Error("it gave no reason"));
        });
      });
      return { status: "accepted" };
    } catch (error) {
      return { status: "retry", reason: `The span exporter failed (${messageOf(error)}).` };
    } finally {
      clearTimeout(timer);
    }
  };
}

/** A provider that is registered nowhere, and that takes no sampler or limit from the host's environment. */
function recorder(resource: Attributes): (spans: readonly Span[]) => ReadableSpan[] {
  let ids = { traceId: "", spanId: "" };
  const ended: ReadableSpan[] = [];
  const done = async (): Promise<void> => {};
  const tracer = new BasicTracerProvider({
    resource: resourceFromAttributes(resource),
    sampler: new AlwaysOnSampler(),
    idGenerator: { generateTraceId: () => ids.traceId, generateSpanId: () => ids.spanId },
    spanProcessors: [
      { onStart(): void {}, onEnd: (span) => ended.push(span), forceFlush: done, shutdown: done },
    ],
    spanLimits: {
      attributeCountLimit: NO_LIMIT,
      attributeValueLengthLimit: NO_LIMIT,
      eventCountLimit: NO_LIMIT,
      attributePerEventCountLimit: NO_LIMIT,
    },
  }).getTracer(SCOPE_NAME);

  function replay(span: Span): void {
    const { traceId, parentSpanId } = span;
    ids = span;
    const parent = parentSpanId
      ? trace.setSpanContext(ROOT_CONTEXT, { traceId, spanId: parentSpanId, traceFlags: TraceFlags.SAMPLED })
      : ROOT_CONTEXT;
    const kind = span.isClient ? SpanKind.CLIENT : SpanKind.INTERNAL;
    const attributes = Object.fromEntries(span.attributes);
    const live = tracer.startSpan(span.name, { kind, attributes, startTime: hrTime(span.start) }, parent);
    for (const event of span.events)
      live.addEvent(event.name, Object.fromEntries(event.attributes), hrTime(event.at));
    if (span.failure) live.setStatus({ code: SpanStatusCode.ERROR, message: span.failure });
    live.end(hrTime(span.end));
  }

  return (spans) => {
    spans.forEach(replay);
    return ended.splice(0);
  };
}

function hrTime(micros: Micros): HrTime {
  return [Math.floor(micros / 1e6), (micros % 1e6) * 1000];
}
