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
  const chunks: Uint8Array[] = [];
  let bytes = 0;
  // Cancelling would make some servers drop the connection before the refusal is sent.
  for await (const chunk of body?.values({ preventCancel: true }) ?? []) {
    bytes += chunk.length;
    if (bytes > maxBytes) return undefined;
    chunks.push(chunk);
  }
  return Buffer.concat(chunks).toString();
}
