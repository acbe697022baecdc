/** Passes one exchange through. Bytes move first, and the tap hears of them afterwards. */
import type { ClientRequest, IncomingMessage, ServerResponse } from "node:http";
import { errorReply } from "../http/exchange.ts";
import { send } from "../http/node-listener.ts";
import { responseHeaders } from "./headers.ts";
import type { Witness } from "./witness.ts";

/** There is no timeout: a model may think for long, and the client knows how long it will wait. */
export function relay(upstream: ClientRequest, response: ServerResponse, witness: Witness): void {
  function fail(error: Error): void {
    if (response.writableEnded) return;
    // An error that names several addresses has no message of its own.
    const cause = error.message || (error as NodeJS.ErrnoException).code;
    witness.tellLast((call) => call.fail(cause));
    // A clean end would pass half an answer off as a whole one.
    if (response.headersSent) response.socket?.destroySoon();
    else send(response, errorReply(502, `The upstream failed: ${cause}`));
  }

  response.on("close", () => {
    if (response.writableFinished) return;
    witness.tellLast((call) => call.cancel());
    upstream.destroy();
  });
  upstream.on("error", fail);
  upstream.on("response", (answer: IncomingMessage) => {
    const { statusCode = 502, headers } = answer;
    witness.tell((call) => call.respond(statusCode, headers));
    if (statusCode < 200 || (statusCode >= 300 && statusCode < 400 && headers.location)) {
      // The client would follow it, and take our token along.
      fail(new Error(`it answered with status ${statusCode}, which is not passed on`));
      return void upstream.destroy();
    }
    response.writeHead(statusCode, responseHeaders(answer));
    // They leave with the first chunk, if that came with them.
    const flush = setImmediate(() => response.flushHeaders());
    answer.once("data", () => clearImmediate(flush));
    answer.on("error", fail).pipe(response);
    answer.on("data", (chunk: Buffer) => witness.tell((call) => call.write(chunk)));
    answer.on("end", () => witness.tellLast((call) => call.end()));
  });
}
