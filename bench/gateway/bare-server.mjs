// usage: bare-server.mjs FILE
// The least that a durable receiver can do: parse the JSON, append it to a file, and answer.
import { openSync, writeSync } from "node:fs";
import { createServer } from "node:http";

const file = openSync(process.argv[2], "a");
const server = createServer({ keepAliveTimeout: 120_000 }, (request, response) => {
  const chunks = [];
  request.on("data", (chunk) => chunks.push(chunk));
  request.on("end", () => {
    writeSync(file, `${JSON.stringify(JSON.parse(Buffer.concat(chunks).toString()))}\n`);
    response.end();
  });
});
server.listen(0, "127.0.0.1", () => console.log(`Listening on http://127.0.0.1:${server.address().port}`));
