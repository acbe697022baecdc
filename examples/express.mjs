// The gateway under /agents in Express.
import express from "express";
import { createGateway } from "turnscope/gateway";

const gateway = createGateway({ atof: "trace.atof.jsonl" });

const app = express();
// Before any body parser, whose own limit of 100 kB would refuse large tool results.
app.use("/agents", gateway.listener);
app.use(express.json());
app.get("/", (_request, response) => response.send("The host's own page\n"));

const server = app.listen(process.env.PORT ?? 3000, "127.0.0.1", () => {
  console.log(`http://127.0.0.1:${server.address().port}/agents`);
});

process.once("SIGTERM", async () => {
  server.close();
  await gateway.close();
});
