import { subscribe, unsubscribe } from "node:diagnostics_channel";
import type { Agent, IncomingMessage } from "node:http";
import { OTLPTraceExporter } from "@opentelemetry/exporter-trace-otlp-http";
import { agentFor } from "./collector.ts";
import { spanSender } from "./sdk-spans.ts";
import { type Route, readResult, type SendResult, unreachable } from "./send-result.ts";
import type { Endpoint, OtelSettings } from "./settings.ts";
import type { Span } from "./span.ts";

type ExporterConfig = NonNullable<ConstructorParameters<typeof OTLPTraceExporter>[0]>;

/** Node publishes each request's response, or its error, on these. */
const CHANNELS = ["http.client.response.finish", "http.client.request.error"];
type Published = { request: { agent: Agent }; response?: IncomingMessage; error?: Error };

/**
 * Sends through OpenTelemetry's own exporter, like the rest of a host that is set up by its environment.
 * That exporter calls a partial rejection a success, so the result is read from the reply itself.
 */
export async function standardRoute(endpoint: Endpoint, settings: OtelSettings): Promise<Route<Span[]>> {
  const agent = await agentFor(endpoint);
  const exporter = new OTLPTraceExporter({
    url: endpoint.url.href,
    headers: endpoint.headers,
    timeoutMillis: endpoint.timeoutMs,
    compression: (endpoint.gzip ? "gzip" : "none") as ExporterConfig["compression"],
    httpAgentOptions: () => agent,
  });
  // Its retries may last one timeout, and the last of them another.
  const send = spanSender(exporter, { ...settings, timeoutMs: 2 * endpoint.timeoutMs });
  return {
    async send(spans): Promise<SendResult> {
      let latest: { request: unknown; result: Promise<SendResult> | SendResult } | undefined;
      function observe(message: unknown): void {
        const { request, response, error } = message as Published;
        // An error after the response does not take the response back.
        if (request.agent !== agent || request === latest?.request) return;
        latest = {
          request,
          result: response ? readResult(response, endpoint) : unreachable(error, endpoint),
        };
      }
      for (const channel of CHANNELS) subscribe(channel, observe);
      const reported = await send(spans);
      for (const channel of CHANNELS) unsubscribe(channel, observe);
      return latest?.result ?? reported;
    },
    async close(): Promise<void> {
      agent.destroy();
      await exporter.shutdown();
    },
  };
}
