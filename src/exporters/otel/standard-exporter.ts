import type { Agent, ClientRequest } from "node:http";
import { OTLPTraceExporter } from "@opentelemetry/exporter-trace-otlp-http";
import { agentFor } from "./collector.ts";
import type { Route } from "./route.ts";
import { spanSender } from "./sdk-spans.ts";
import type { Endpoint, OtelSettings } from "./settings.ts";
import type { Span } from "./span.ts";
import { readVerdict, unreachable, type Verdict } from "./verdict.ts";

type ExporterConfig = NonNullable<ConstructorParameters<typeof OTLPTraceExporter>[0]>;
/** How every request reaches its agent. Node's types leave it out. */
type Dispatcher = Agent & { addRequest(request: ClientRequest, options: unknown): void };

/**
 * Sends through OpenTelemetry's own exporter, like the rest of a host that is set up by its environment.
 * That exporter calls a partial rejection a success, so the verdict is read from the reply itself.
 */
export async function standardRoute(endpoint: Endpoint, settings: OtelSettings): Promise<Route<Span[]>> {
  let latest: Promise<Verdict> | Verdict | undefined;
  const agent = (await agentFor(endpoint)) as Dispatcher;
  const dispatch = agent.addRequest.bind(agent);
  agent.addRequest = (request, options) => {
    latest = undefined;
    request.on("response", (response) => {
      latest = readVerdict(response, endpoint);
    });
    request.on("error", (error) => {
      latest ??= unreachable(error, endpoint);
    });
    dispatch(request, options);
  };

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
    async send(spans): Promise<Verdict> {
      latest = undefined;
      const reported = await send(spans);
      return latest ?? reported;
    },
    async close(): Promise<void> {
      agent.destroy();
      await exporter.shutdown();
    },
  };
}
