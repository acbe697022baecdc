import type { IncomingMessage } from "node:http";
import { unescape as percentDecode } from "node:querystring";
import { messageOf } from "../../core/diagnostics.ts";
import { excerpt, printable } from "../terminal-text.ts";
import { collectorId } from "./ids.ts";
import type { Endpoint } from "./settings.ts";

/** What became of one request. A `reason` is a plain sentence that holds no credential. */
export type SendResult =
  | { readonly status: "accepted" }
  /** The rest arrived, so the request must not be sent again. */
  | { readonly status: "partial"; readonly rejected: number; readonly reason: string }
  | { readonly status: "retry"; readonly reason: string; readonly afterMs?: number }
  /** These bytes will not be accepted as they are. `httpStatus` tells bad data (400) from bad set-up (401, 404). */
  | { readonly status: "refused"; readonly reason: string; readonly httpStatus?: number };

/** One way for batches to leave the process. */
export interface Route<Body> {
  send(body: Body): Promise<SendResult>;
  close?(): Promise<void> | void;
}

const RETRYABLE = new Set([408, 429, 502, 503, 504]);
const BAD_DATA = new Set([400, 413, 422]);
const MAX_REPLY_LENGTH = 64 * 1024;

/** Reads a collector's reply to its end. Never rejects. */
export function readResult(response: IncomingMessage, endpoint: Endpoint): Promise<SendResult> {
  const chunks: Buffer[] = [];
  let length = 0;
  return new Promise((resolve) => {
    response.on("data", (chunk: Buffer) => {
      if (length < MAX_REPLY_LENGTH) chunks.push(chunk);
      length += chunk.length;
    });
    // The status stands even if the body is cut off, and sending an accepted batch again would double it.
    const settle = (): void => resolve(resultOf(response, Buffer.concat(chunks).toString(), endpoint));
    response.on("end", settle).on("error", settle).on("close", settle);
  });
}

/** Any other refusal, such as 401 or 404, may be a set-up that someone will mend. */
export function blamesData(result: SendResult): boolean {
  return result.status === "refused" && BAD_DATA.has(result.httpStatus ?? 0);
}

/** No reply came, so nothing is known to be wrong with the request. */
export function unreachable(error: unknown, endpoint: Endpoint): SendResult {
  // With several addresses to try, as for localhost, the cause has no message of its own.
  const cause = error instanceof AggregateError ? error.errors[0] : error;
  return { status: "retry", reason: sentence(endpoint, "could not be reached", messageOf(cause)) };
}

function resultOf(
  { statusCode = 0, headers }: IncomingMessage,
  body: string,
  endpoint: Endpoint,
): SendResult {
  const reply = parse(body);
  if (statusCode >= 200 && statusCode < 300) {
    if (headers["content-type"]?.startsWith("text/html")) {
      return { status: "refused", reason: sentence(endpoint, "answered with a web page, not OTLP") };
    }
    const rejected = Number(reply?.partialSuccess?.rejectedSpans);
    if (!(rejected > 0)) return { status: "accepted" };
    const reason = sentence(endpoint, "rejected some spans", reply?.partialSuccess?.errorMessage);
    return { status: "partial", rejected, reason };
  }
  const detail = reply?.message ?? (headers["content-type"]?.startsWith("text/plain") ? body : undefined);
  const reason = sentence(endpoint, `answered HTTP ${statusCode}`, detail);
  if (!RETRYABLE.has(statusCode)) return { status: "refused", reason, httpStatus: statusCode };
  return { status: "retry", reason, afterMs: waitOf(headers["retry-after"]) };
}

interface ReplyBody {
  message?: unknown;
  partialSuccess?: { rejectedSpans?: unknown; errorMessage?: unknown } | null;
}

function parse(body: string): ReplyBody | null {
  try {
    return JSON.parse(body);
  } catch {
    return null;
  }
}

/** `Retry-After` is seconds or a date. */
function waitOf(header = ""): number | undefined {
  const waitMs = /^\d+$/.test(header) ? Number(header) * 1000 : Date.parse(header) - Date.now();
  return waitMs > 0 ? waitMs : undefined;
}

function sentence(endpoint: Endpoint, what: string, detail?: unknown): string {
  const words =
    typeof detail === "string" ? printable(excerpt(withoutCredentials(detail, endpoint), 200)) : "";
  return `The collector at ${collectorId(endpoint.url)} ${what}${words && ` (${words})`}.`;
}

/** Some servers repeat the key that they did not like. */
function withoutCredentials(text: string, { url, headers }: Endpoint): string {
  const login = [url.username, url.password].map((part) => percentDecode(part));
  const basic = url.username || url.password ? Buffer.from(login.join(":")).toString("base64") : "";
  const headerWords = Object.values(headers).flatMap((value) => value.split(" "));
  const secrets = [basic, url.password, ...login, ...url.searchParams.values(), ...headerWords];
  return secrets.reduce((rest, secret) => (secret.length > 3 ? rest.replaceAll(secret, "***") : rest), text);
}
