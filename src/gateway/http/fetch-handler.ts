import { bytesUpTo } from "../../core/bytes.ts";
import { declaresMore, type Exchange, type Handler } from "./exchange.ts";

export function fetchHandler(handle: Handler): (request: Request) => Promise<Response> {
  return async (request) => {
    const exchange: Exchange = {
      method: request.method,
      path: new URL(request.url).pathname,
      header: (name) => request.headers.get(name) ?? undefined,
      text: async (maxBytes) => (declaresMore(exchange, maxBytes) ? undefined : readText(request, maxBytes)),
      isAbandoned: () => request.signal.aborted,
      request: () => request,
    };
    const { status, headers, body } = await handle(exchange);
    return new Response(body || null, { status, headers });
  };
}

async function readText({ body }: Request, maxBytes: number): Promise<string | undefined> {
  // Cancelling would make some servers drop the connection before the refusal is sent.
  return (await bytesUpTo(body?.values({ preventCancel: true }) ?? [], maxBytes))?.toString();
}
