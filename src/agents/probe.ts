/** Asks a gateway how it is. The token goes only to a server that has first named itself as Turnscope. */
import { messageOf } from "../core/diagnostics.ts";
import { isObject, parseJson } from "../core/json.ts";
import { headersOf, type Link, POST_TIMEOUT_SECONDS } from "./link.ts";

export type GatewayState =
  | { readonly is: "down"; readonly reason: string; readonly refused: boolean }
  | { readonly is: "foreign" | "refusing"; readonly status: number }
  | { readonly is: "up"; readonly version: string; readonly metrics: string };

export function request(url: string, init: RequestInit = {}): Promise<Response> {
  return fetch(url, {
    ...init,
    redirect: "manual",
    signal: AbortSignal.timeout(POST_TIMEOUT_SECONDS * 2000),
  });
}

export function reasonOf(error: unknown): string {
  const cause = (error as Error).cause as NodeJS.ErrnoException | undefined;
  return cause?.code ?? cause?.message ?? messageOf(error);
}

export async function probeGateway({ url, token }: Link): Promise<GatewayState> {
  try {
    const health = await request(`${url}/healthz`);
    const said = parseJson(await health.text());
    if (!isObject(said) || said.service !== "turnscope") return { is: "foreign", status: health.status };
    const metrics = await request(`${url}/metrics`, { headers: headersOf({ url, token }) });
    const text = await metrics.text();
    if (metrics.status === 401 || metrics.status === 403) return { is: "refusing", status: metrics.status };
    return { is: "up", version: String(said.version), metrics: text };
  } catch (error) {
    const reason = reasonOf(error);
    return { is: "down", reason, refused: reason === "ECONNREFUSED" };
  }
}

/** An agent waits for this answer before it starts, so it gets little time. */
export async function hasPolicy(url: string): Promise<boolean> {
  try {
    const health = await fetch(`${url}/healthz`, {
      signal: AbortSignal.timeout(POST_TIMEOUT_SECONDS * 1000),
    });
    return ((await health.json()) as { policy?: unknown }).policy === true;
  } catch {
    return false;
  }
}
