import { readFileSync } from "node:fs";
import { unescape as percentDecode } from "node:querystring";
import type { SpanExporter } from "@opentelemetry/sdk-trace-base";
import type { Attributes } from "../../core/events.ts";
import { positiveInteger } from "../batch-queue.ts";
import type { TracePer } from "./ids.ts";
import type { SpanSettings } from "./span.ts";

/** Each option wins over the `OTEL_*` variable that means the same. */
export interface OtelOptions {
  /** An OTLP/HTTP endpoint. One with no path gets `/v1/traces`. Default: the environment's, or localhost. */
  readonly url?: string;
  readonly headers?: Readonly<Record<string, string>>;
  /** Send the environment's headers to `url` too. They often hold a key that is meant for another backend. */
  readonly environmentHeaders?: boolean;
  /** Takes the spans in place of a URL. It stays the caller's, and is never shut down. */
  readonly exporter?: SpanExporter;
  /** Include prompts, arguments, results and error text. Default false. */
  readonly content?: boolean;
  /** Default `run`, because a live session's root has not ended yet. */
  readonly tracePer?: TracePer;
  readonly serviceName?: string;
  readonly resourceAttributes?: Attributes;
  /** The middle of `gen_ai.usage.cache_creation.input_tokens`. Default `cache_creation`. */
  readonly cacheWriteName?: SpanSettings["cacheWriteName"];
  readonly compression?: "gzip" | "none";
  /** For one request. Default 10 seconds, or 30 for an `exporter`, which may retry by itself. */
  readonly timeoutMs?: number;
  /** How long a batch that is not full waits for more. Default 250. */
  readonly delayMs?: number;
  /** Default 512. */
  readonly maxBatchSpans?: number;
  /** Default 1,000,000, which is below what proxies commonly allow. A larger span travels alone. */
  readonly maxBatchBytes?: number;
  /** Told, after each request, of the scopes whose spans have arrived or were rejected for good. */
  readonly onSettled?: (uuids: readonly string[]) => void;
  /** Spans beyond this backlog are dropped and counted. Default 128 MiB. */
  readonly maxQueueBytes?: number;
}

export interface OtelSettings extends SpanSettings {
  readonly resource: Attributes;
  readonly timeoutMs: number;
  readonly delayMs: number;
  readonly maxBatchSpans: number;
  readonly maxBatchBytes: number;
}

export interface Endpoint {
  readonly url: URL;
  readonly headers: Readonly<Record<string, string>>;
  readonly gzip: boolean;
  readonly timeoutMs: number;
  readonly tls: { readonly ca?: Buffer; readonly cert?: Buffer; readonly key?: Buffer };
}

const TRACES_PATH = "/v1/traces";
const CONTENT_ON = /^(true|span_only|span_and_event)$/i;

/** What spans look like and how they are batched, from the options and the environment. Throws on a bad option. */
export function otelSettings(options: OtelOptions): OtelSettings {
  const resource = { ...pairs(variable("OTEL_RESOURCE_ATTRIBUTES")), ...options.resourceAttributes };
  const service =
    options.serviceName ??
    options.resourceAttributes?.["service.name"] ??
    variable("OTEL_SERVICE_NAME") ??
    resource["service.name"];
  const capture = variable("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT") ?? "";
  return {
    content: oneOf("content", options.content ?? CONTENT_ON.test(capture), [false, true]),
    tracePer: oneOf("tracePer", options.tracePer, ["run", "session"]),
    cacheWriteName: oneOf("cacheWriteName", options.cacheWriteName, ["cache_creation", "cache_write"]),
    resource: { ...resource, "service.name": service ?? "turnscope" },
    timeoutMs: timeoutOf(options),
    delayMs: positiveInteger("delayMs", options.delayMs ?? count(variable("OTEL_BSP_SCHEDULE_DELAY")) ?? 250),
    maxBatchSpans: positiveInteger(
      "maxBatchSpans",
      options.maxBatchSpans ?? count(variable("OTEL_BSP_MAX_EXPORT_BATCH_SIZE")) ?? 512,
    ),
    maxBatchBytes: positiveInteger("maxBatchBytes", options.maxBatchBytes ?? 1_000_000),
  };
}

/** Where requests go, from the options and the environment. Throws on a bad URL, header or certificate file. */
export function endpointOf(options: OtelOptions): Endpoint {
  const inherits = options.url === undefined || options.environmentHeaders === true;
  const inherited = ["OTEL_EXPORTER_OTLP_HEADERS", "OTEL_EXPORTER_OTLP_TRACES_HEADERS"]
    .map(variable)
    .map(pairs);
  const given = [...(inherits ? inherited : []), options.headers ?? {}].flatMap(Object.entries);
  const compression = options.compression ?? (otlpVariable("COMPRESSION") === "gzip" ? "gzip" : "none");
  return {
    url: urlOf(options),
    headers: Object.fromEntries(given.map(([name, value]) => checkedHeader(name, value))),
    gzip: oneOf("compression", compression, ["none", "gzip"]) === "gzip",
    timeoutMs: timeoutOf(options),
    tls: { ca: file("CERTIFICATE"), cert: file("CLIENT_CERTIFICATE"), key: file("CLIENT_KEY") },
  };
}

function urlOf(options: OtelOptions): URL {
  const exact = options.url ?? variable("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT");
  const text = exact ?? variable("OTEL_EXPORTER_OTLP_ENDPOINT") ?? "http://localhost:4318";
  const url = URL.canParse(text) ? new URL(text) : undefined;
  // The text may hold a password, so the message does not repeat it.
  if (url?.protocol !== "http:" && url?.protocol !== "https:") {
    throw new TypeError("The OTLP endpoint must be an http or https URL, such as http://localhost:4318.");
  }
  if (exact === undefined || url.pathname === "/") url.pathname = url.pathname.replace(/\/?$/, TRACES_PATH);
  return url;
}

function checkedHeader(name: string, value: string): [string, string] {
  if (!/^[\w!#$%&'*+.^`|~-]+$/.test(name) || typeof value !== "string" || /[^\t -~]/.test(value)) {
    throw new TypeError("An OTLP header has a name or a value that HTTP does not allow.");
  }
  return [name.toLowerCase(), value];
}

function timeoutOf({ timeoutMs, exporter }: OtelOptions): number {
  const fallback = exporter
    ? (count(variable("OTEL_BSP_EXPORT_TIMEOUT")) ?? 30_000)
    : (count(otlpVariable("TIMEOUT")) ?? 10_000);
  return positiveInteger("timeoutMs", timeoutMs ?? fallback);
}

/** The first choice is the default. */
function oneOf<T>(name: string, value: T | undefined, choices: readonly [T, T]): T {
  if (value === undefined) return choices[0];
  if (!choices.includes(value)) throw new TypeError(`${name} must be ${choices.join(" or ")}.`);
  return value;
}

function variable(name: string): string | undefined {
  return process.env[name]?.trim() || undefined;
}

function otlpVariable(name: string): string | undefined {
  return variable(`OTEL_EXPORTER_OTLP_TRACES_${name}`) ?? variable(`OTEL_EXPORTER_OTLP_${name}`);
}

/** The specification has a number that makes no sense ignored. */
function count(text: string | undefined): number | undefined {
  return text !== undefined && /^[1-9]\d{0,8}$/.test(text) ? Number(text) : undefined;
}

function file(name: string): Buffer | undefined {
  const path = otlpVariable(name);
  return path === undefined ? undefined : readFileSync(path);
}

/** `a=1,b=2`, percent-encoded. */
function pairs(text: string | undefined): Record<string, string> {
  const entries = (text ?? "").split(",").flatMap((pair) => {
    const at = pair.indexOf("=");
    return at > 0 ? [[pair.slice(0, at), pair.slice(at + 1)].map((part) => percentDecode(part.trim()))] : [];
  });
  return Object.fromEntries(entries);
}
