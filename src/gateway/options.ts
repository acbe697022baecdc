import { z } from "zod";
import type { Attributes, TraceParent } from "../core/events.ts";
import { isObject } from "../core/json.ts";
import type { Exporter } from "../exporters/exporter.ts";
import { endpointOf, type OtelOptions, otelSettings } from "../exporters/otel/settings.ts";
import { NORMALIZER_OPTIONS, type NormalizerOptions } from "../normalizer.ts";
import { checkOptions, type PipelineOptions } from "../pipeline/options.ts";
import type { Policy } from "../policy/types.ts";
import { defaultStateDirectory, privateDirectory } from "../state/directory.ts";
import type { OtlpTarget } from "./outputs/span-output.ts";
import { type Upstreams, upstreamsSchema } from "./proxy/upstreams.ts";

/** Who sent a request. No payload or header can override it. */
export interface Caller {
  /** Equal session ids of two tenants never meet. */
  readonly tenant?: string;
  readonly attributes?: Attributes;
  /** Where the trace should hang: a span context or a `traceparent` header. */
  readonly parent?: TraceParent | string;
}

type Verdict = Caller | null | undefined | false;

/** Anything but an object refuses the request. It must leave the body unread. */
export type Authenticate = (request: Request) => Verdict | Promise<Verdict>;

export interface GatewayOptions extends Omit<PipelineOptions, "exporters" | "restore" | "idSalt"> {
  /** Default: `TURNSCOPE_STATE`, or `turnscope` in the user's state directory. */
  readonly state?: string;
  /** Default: `TURNSCOPE_TOKEN`, or the one in the state directory. */
  readonly token?: string;
  /** Takes the token's place. */
  readonly authenticate?: Authenticate;
  /** Judges each tool call. See `turnscope/policy`. */
  readonly policy?: Policy;
  /** Passes model requests to these providers, and traces them. Only `listener` does so, not `fetch`. */
  readonly proxy?: Upstreams;
  /** A file to append to, or `true` for rotating files in the state directory, the default with no other output. */
  readonly atof?: string | boolean;
  /** Spans wait on disk until this collector has accepted them. */
  readonly otlp?: Omit<OtelOptions, "exporter" | "maxQueueBytes">;
  /** Further outputs. After a crash they get the events since the last checkpoint again. */
  readonly exporters?: readonly Exporter[];
  /** As for a normalizer, but on by default, unless `authenticate` is set: a host's files are not its callers'. */
  readonly transcripts?: NormalizerOptions["transcripts"];
  /** Bounds the journal and the undelivered spans together, and the rotating files by themselves. Default 1 GiB. */
  readonly maxBytes?: number;
  /** How long the journal keeps what it no longer needs. Default 7 days. */
  readonly maxAgeMs?: number;
  /** A folder through which gateways on one machine pass on the counters of a session that moves between them. */
  readonly sharedCounters?: string;
  /** Answer `/healthz` only under `localhost` or an IP address, which a web page's own name cannot be. */
  readonly localOnly?: boolean;
}

/** The options, checked and with their defaults. */
export interface GatewaySettings extends Omit<GatewayOptions, "otlp"> {
  readonly state: string;
  readonly exporters: readonly Exporter[];
  readonly otlp: OtlpTarget | undefined;
  readonly maxBytes: number;
  readonly maxAgeMs: number;
}

const {
  exporters,
  restore: _restore,
  idSalt: _idSalt,
  timers: _timers,
  ...SHARED_OPTIONS
} = NORMALIZER_OPTIONS;
const path = z.string().min(1);

const GATEWAY_OPTIONS = {
  ...SHARED_OPTIONS,
  exporters: exporters.optional(),
  state: path.optional(),
  token: z
    .string()
    .regex(/^[!-~]+$/, "Expected printable ASCII without spaces")
    .optional(),
  authenticate: z.custom((value) => typeof value === "function", "Expected a function").optional(),
  proxy: upstreamsSchema.optional(),
  policy: z
    .custom((value) => isObject(value) && "judge" in value, "Expected what createPolicy returns")
    .optional(),
  atof: z.union([path, z.boolean()]).optional(),
  otlp: z
    .looseObject({ exporter: z.undefined("Put otelExporter({ exporter }) in exporters").optional() })
    .optional(),
  maxBytes: z
    .int()
    .min(2 ** 16)
    .optional(),
  maxAgeMs: z.int().positive().optional(),
  sharedCounters: path.optional(),
  localOnly: z.boolean().optional(),
};

/** Throws for a bad option, before anything is written. */
export function settingsOf(given: GatewayOptions): GatewaySettings {
  const options = { ...given, token: given.token ?? (process.env.TURNSCOPE_TOKEN?.trim() || undefined) };
  checkOptions(GATEWAY_OPTIONS, options);
  const { exporters = [], maxBytes = 2 ** 30, maxAgeMs = 7 * 86_400_000 } = options;
  const otlp = options.otlp && { settings: otelSettings(options.otlp), endpoint: endpointOf(options.otlp) };
  return {
    ...options,
    exporters,
    otlp,
    maxBytes,
    maxAgeMs,
    atof: options.atof ?? (!otlp && exporters.length === 0),
    transcripts: options.transcripts ?? options.authenticate === undefined,
    state: privateDirectory(options.state ?? defaultStateDirectory()),
  };
}
