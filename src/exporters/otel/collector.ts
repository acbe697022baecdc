import type { Agent } from "node:http";
import { promisify } from "node:util";
import { readResult, type SendResult, unreachable } from "./send-result.ts";
import type { Endpoint } from "./settings.ts";

// On Node 24, `import` would read every getter of the module, and so load all of undici for its WebSocket.
const http = process.getBuiltinModule("node:http");

/** A connection to an OTLP/HTTP endpoint. */
export interface Collector {
  /** Sends a request's body once. Never rejects: retrying is the caller's choice. */
  post(body: Buffer): Promise<SendResult>;
  /** Drops the connection, and with it any request in flight. */
  close(): void;
}

/** Opens no socket until the first post. */
export async function connectCollector(endpoint: Endpoint): Promise<Collector> {
  const { url, timeoutMs } = endpoint;
  const agent = await agentFor(endpoint);
  const gzip = endpoint.gzip ? promisify((await import("node:zlib")).gzip) : undefined;
  const headers = {
    "user-agent": "turnscope",
    ...endpoint.headers,
    "content-type": "application/json",
    ...(gzip && { "content-encoding": "gzip" }),
  };

  function send(body: Buffer): Promise<SendResult> {
    return new Promise((resolve, reject) => {
      // The agent decides between http and https.
      const request = http.request(url, { method: "POST", agent, headers });
      const timer = setTimeout(() => request.destroy(new Error(`no answer in ${timeoutMs} ms`)), timeoutMs);
      request.on("close", () => clearTimeout(timer));
      request.on("response", (response) => resolve(readResult(response, endpoint)));
      request.on("error", reject);
      request.end(body);
    });
  }

  return {
    async post(body): Promise<SendResult> {
      try {
        return await send(gzip ? await gzip(body) : body);
      } catch (error) {
        return unreachable(error, endpoint);
      }
    },
    close: () => agent.destroy(),
  };
}

export async function agentFor({ url, tls }: Endpoint): Promise<Agent> {
  if (url.protocol === "http:") return new http.Agent({ keepAlive: true });
  const https = await import("node:https");
  return new https.Agent({ keepAlive: true, ...tls });
}
