// A model on loopback that streams Anthropic Messages. The query says how: `think` milliseconds before the first
// byte, then `deltas` text deltas, `burst` of them to a write, with a turn of the event loop between writes.
import { once } from "node:events";
import { createServer } from "node:http";
import { setImmediate, setTimeout } from "node:timers/promises";

const event = (type, fields) => `event: ${type}\ndata: ${JSON.stringify({ type, ...fields })}\n\n`;
const WORDS = [" the", " test", ' "passes"', " now,", "\n", " because", " résumé", " is", " handled."];
const DELTAS = WORDS.map((text) =>
  event("content_block_delta", { index: 0, delta: { type: "text_delta", text } }),
);
let serial = 0;

const server = createServer(async (request, response) => {
  await once(request.resume(), "end");
  const query = new URLSearchParams(request.url.split("?")[1]);
  const [think, deltas, burst] = ["think", "deltas", "burst"].map((name) => Number(query.get(name)));
  if (think > 0) await setTimeout(think);
  const message = { id: `msg_${serial++}`, model: "claude-sonnet-4-5", usage: { input_tokens: 1000 } };
  response.writeHead(200, { "content-type": "text/event-stream" });
  response.write(
    event("message_start", { message }) +
      event("content_block_start", { index: 0, content_block: { type: "text", text: "" } }),
  );
  for (let sent = 0; sent < deltas; sent += burst) {
    await setImmediate();
    const text = Array.from({ length: burst }, (_, index) => DELTAS[(sent + index) % DELTAS.length]).join("");
    if (!response.write(text)) await once(response, "drain");
  }
  const closing = { delta: { stop_reason: "end_turn" }, usage: { output_tokens: deltas } };
  response.end(event("message_delta", closing) + event("message_stop"));
});
server.keepAliveTimeout = 120_000;
server.listen(0, "127.0.0.1", () => console.log(`Listening on :${server.address().port}`));
