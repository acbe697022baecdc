// usage: shard-router.mjs GATEWAY_URL...
// Sends all hooks of a session to the same gateway. The gateways check the token.
import { hash } from "node:crypto";
import { serve } from "@hono/node-server";
import { Hono } from "hono";
import { bodyLimit } from "hono/body-limit";
import { proxy } from "hono/proxy";

const gateways = process.argv.slice(2);

/** Each gateway draws a lot for the session, so adding one moves only the sessions that it wins. */
function gatewayOf(session) {
  const lot = (url) => hash("sha256", `${url} ${session}`);
  return gateways.reduce((best, url) => (lot(url) > lot(best) ? url : best));
}

const app = new Hono().post("/hooks/:agent", bodyLimit({ maxSize: 20 * 2 ** 20 }), async ({ req }) => {
  const body = await req.text();
  const payload = await req.json().catch(() => undefined);
  const session = req.header("x-nemo-relay-session-id") ?? payload?.session_id;
  return proxy(gatewayOf(session) + req.path, { method: "POST", headers: req.header(), body });
});

serve({ fetch: app.fetch, hostname: "127.0.0.1", port: Number(process.env.PORT ?? 4040) }, ({ port }) => {
  console.log(`http://127.0.0.1:${port}`);
});
