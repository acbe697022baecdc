// Each client keeps one connection, and has `post(hook)` and `close()`.
import { once } from "node:events";
import { Agent, request } from "node:http";
import { connect } from "node:net";

export const TOKEN = "benchmark";

/** Does all the encoding beforehand, so that none of it is timed. */
export function prepared({ agent, payload }) {
  const path = `/hooks/${agent}`;
  const body = Buffer.from(JSON.stringify(payload));
  const headers = {
    host: "localhost",
    "content-type": "application/json",
    "content-length": body.length,
    "x-turnscope-token": TOKEN,
  };
  const fields = Object.entries(headers).map(([name, value]) => `${name}: ${value}\r\n`);
  const wire = Buffer.concat([Buffer.from(`POST ${path} HTTP/1.1\r\n${fields.join("")}\r\n`), body]);
  return { path, headers, wire, body: wire.subarray(-body.length), session: payload.session_id };
}

/** `node:http`, the lightest client that an agent would have. */
export async function httpClient(port) {
  const agent = new Agent({ keepAlive: true, maxSockets: 1 });
  const post = ({ path, headers, body }) =>
    new Promise((resolve, reject) => {
      request({ host: "127.0.0.1", port, method: "POST", path, headers, agent }, (response) => {
        if (response.statusCode === 200) response.on("end", resolve).resume();
        else reject(new Error(`HTTP ${response.statusCode}`));
      })
        .on("error", reject)
        .end(body);
    });
  return { post, close: () => agent.destroy() };
}

/** Costs so little that the server is the bottleneck. Both servers send a whole reply in one write. */
export async function socketClient(port) {
  const socket = connect({ host: "127.0.0.1", port, noDelay: true });
  await once(socket, "connect");
  let waiting;
  socket.on("data", (reply) => {
    const status = reply.toString("latin1", 9, 12);
    if (status === "200") waiting.resolve();
    else waiting.reject(new Error(`HTTP ${status}`));
  });
  socket.on("close", () => waiting?.reject(new Error("The server closed the connection.")));
  const post = ({ wire }) =>
    new Promise((resolve, reject) => {
      waiting = { resolve, reject };
      socket.write(wire);
    });
  return { post, close: () => socket.destroy() };
}
