/** One post to the gateway. pi routes `fetch` through the user's proxy, which must not see the token. */
import http from "node:http";
import https from "node:https";
import { text } from "node:stream/consumers";
import { VERDICT_HEADER } from "../../policy/wire.ts";
import { headersOf, hookUrl, type Link } from "../link.ts";

export interface Post {
  readonly body: string;
  readonly headers: Readonly<Record<string, string>>;
}

export interface Answer {
  readonly status: number;
  /** Set by a gateway that has a policy. */
  readonly verdict?: string;
  readonly body: string;
}

/** Rejects if no whole answer comes in time. A post in flight does not keep pi from exiting. */
export type Transport = (post: Post, timeoutMs: number) => Promise<Answer>;

export function transportTo(link: Link): Transport {
  const client = link.url.startsWith("https:") ? https : http;
  const agent = new client.Agent({ keepAlive: true, noDelay: true });
  const common = { "content-type": "application/json", ...headersOf(link) };
  return (post, timeoutMs) =>
    new Promise((resolve, reject) => {
      const options = { agent, method: "POST", headers: { ...common, ...post.headers } };
      const request = client.request(hookUrl(link, "pi"), options, (response) => {
        const verdict = response.headers[VERDICT_HEADER]?.toString();
        text(response).then((body) => resolve({ status: response.statusCode ?? 0, verdict, body }), reject);
      });
      const timer = setTimeout(() => request.destroy(new Error("timeout")), timeoutMs).unref();
      request.on("socket", (socket) => socket.unref()).on("error", reject);
      request.on("close", () => clearTimeout(timer)).end(post.body);
    });
}
