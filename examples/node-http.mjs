// The gateway under /agents in a plain node:http server. Clients send the token from the state directory.
import { createServer } from "node:http";
import { createGateway } from "turnscope/gateway";

const gateway = createGateway({ atof: "trace.atof.jsonl" });

const server = createServer((request, response) => {
  if (request.url.startsWith("/agents/")) gateway.listener(request, response);
  else response.end("The host's own page\n");
});

server.listen(process.env.PORT ?? 3000, "127.0.0.1", () => {
  console.log(`http://127.0.0.1:${server.address().port}/agents`);
});

process.once("SIGTERM", async () => {
  server.close();
  await gateway.close();
});
