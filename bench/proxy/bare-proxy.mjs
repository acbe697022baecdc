// usage: bare-proxy.mjs UPSTREAM_PORT
// The least that a streaming proxy can do.
import { createServer, request } from "node:http";

const port = Number(process.argv[2]);
const server = createServer((incoming, outgoing) => {
  const { method, url: path, headers } = incoming;
  const upstream = request({ host: "127.0.0.1", port, method, path, headers }, (answer) => {
    answer.pipe(outgoing.writeHead(answer.statusCode, answer.headers));
  });
  incoming.pipe(upstream);
});
server.keepAliveTimeout = 120_000;
server.listen(0, "127.0.0.1", () => console.log(`Listening on :${server.address().port}`));
