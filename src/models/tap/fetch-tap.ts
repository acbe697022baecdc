/** Taps a Fetch exchange. The response is read only as fast as its client reads it. */

import { apiOf } from "../readers/response-reader.ts";
import { BodyCopy } from "./bodies.ts";
import type { TappedCall } from "./tapped-call.ts";

export async function tapFetch(
  request: Request,
  forward: (request: Request) => Promise<Response>,
  start: (body: Uint8Array | undefined) => TappedCall | undefined,
): Promise<Response> {
  if (request.method !== "POST" || !apiOf(new URL(request.url).pathname)) return forward(request);
  const copy = request.bodyUsed ? undefined : request.clone();
  const answer = (async () => forward(request))();
  // It may fail while the copy is still being read, and is awaited below.
  answer.catch(() => {});
  const call = start(copy && (await bytesOf(copy)));
  if (!call) return answer;

  const broke = (error: unknown): never => {
    if (request.signal.aborted) call.cancel();
    else call.fail(error);
    throw error;
  };
  const response = await answer.catch(broke);
  // Fetch has undone any content-encoding.
  call.respond(response.status);
  if (!response.body || response.body.locked) {
    call.end();
    return response;
  }
  const cancel = (): void => call.cancel();
  request.signal.addEventListener("abort", cancel, { once: true });
  const reader = response.body.getReader();
  const body = new ReadableStream<Uint8Array>({
    async pull(controller): Promise<void> {
      const { done, value } = await reader.read().catch(broke);
      if (done) {
        request.signal.removeEventListener("abort", cancel);
        call.end();
        return controller.close();
      }
      controller.enqueue(value);
      call.write(value);
    },
    cancel(reason): Promise<void> {
      call.cancel();
      return reader.cancel(reason);
    },
  });
  return new Response(body, response);
}

async function bytesOf({ body }: Request): Promise<Uint8Array> {
  const copy = new BodyCopy();
  try {
    for await (const chunk of body ?? []) copy.add(chunk);
  } catch {
    // The forwarded request breaks in the same way, and that is what the caller hears.
  }
  return copy.bytes();
}
