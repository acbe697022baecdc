// The gateway under /agents in Hono, where the host decides who is calling.
import { serve } from "@hono/node-server";
import { Hono } from "hono";
import { createGateway } from "turnscope/gateway";

/** Stands for the host's own accounts. */
const accounts = new Map([[process.env.ACME_KEY, { team: "acme", user: "ann" }]]);

const gateway = createGateway({
  atof: "trace.atof.jsonl",
  authenticate(request) {
    const account = accounts.get(request.headers.get("x-turnscope-token"));
    return account && { tenant: account.team, attributes: { "user.id": account.user } };
  },
});

const app = new Hono();
app.get("/", (context) => context.text("The host's own page\n"));
app.all("/agents/*", (context) => gateway.fetch(context.req.raw));

const server = serve(
  { fetch: app.fetch, hostname: "127.0.0.1", port: Number(process.env.PORT ?? 3000) },
  ({ port }) => {
    console.log(`http://127.0.0.1:${port}/agents`);
  },
);

process.once("SIGTERM", async () => {
  server.close();
  await gateway.close();
});
