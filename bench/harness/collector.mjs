import { once } from "node:events";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";

/** An OTLP/HTTP endpoint on loopback. It reads the requests only when asked, so that it takes no time from a run. */
export async function startCollector() {
  const requests = [];
  const server = createServer(async (request, response) => {
    const type = request.headers["content-type"];
    const isJson = type === "application/json";
    requests.push({ isJson, body: await buffer(request) });
    response.writeHead(200, { "content-type": type }).end(isJson ? "{}" : "");
  });
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  return {
    url: `http://127.0.0.1:${server.address().port}/v1/traces`,
    /** How many different spans have come since the last call. */
    takeSpans: () =>
      new Set(
        requests.splice(0).flatMap(({ isJson, body }) => (isJson ? idsInJson(body) : idsInProtobuf(body))),
      ).size,
  };
}

function idsInJson(body) {
  const scopes = JSON.parse(body).resourceSpans.flatMap(({ scopeSpans }) => scopeSpans);
  return scopes.flatMap(({ spans }) => spans).map(({ spanId }) => spanId);
}

/** The field numbers of `resource_spans`, `scope_spans`, `spans` and `span_id`. */
const PATH_TO_SPAN_ID = [1, 2, 2, 2];

function idsInProtobuf(body) {
  let messages = [body];
  for (const number of PATH_TO_SPAN_ID) messages = messages.flatMap((message) => fieldsOf(message, number));
  return messages.map((id) => id.toString("hex"));
}

const [VARINT, FIXED_64, WITH_LENGTH] = [0, 1, 2];

function fieldsOf(message, number) {
  const found = [];
  let at = 0;
  function varint() {
    let value = 0;
    for (let weight = 1; ; weight *= 128) {
      value += (message[at] & 127) * weight;
      if (!(message[at++] & 128)) return value;
    }
  }
  while (at < message.length) {
    const tag = varint();
    const type = tag & 7;
    if (type === VARINT) {
      varint();
      continue;
    }
    const length = type === WITH_LENGTH ? varint() : type === FIXED_64 ? 8 : 4;
    if (tag >> 3 === number) found.push(message.subarray(at, at + length));
    at += length;
  }
  return found;
}
