import type { Attributes, Micros, TraceParent } from "../../core/events.ts";
import { parseTime } from "../../core/time.ts";
import { attributesSchema, checkedContext, traceParentSchema } from "../../pipeline/options.ts";
import type { TrafficSink } from "../../pipeline/pipeline.ts";
import { tapFetch } from "./fetch-tap.ts";
import { type ModelRequest, type ReadRequest, readRequest } from "./request.ts";
import { type TappedCall, WireCall } from "./tapped-call.ts";

type Time = Date | string | number;

/** What the host knows about a call. It wins over the request's headers. */
export interface CallContext {
  readonly agent?: string;
  readonly sessionId?: string;
  /** Must be the one that the session's hooks have, for the two to meet. */
  readonly tenant?: string;
  readonly attributes?: Attributes;
  /** Where an OTLP root that this call opens should hang: a span context or a `traceparent` header. */
  readonly parent?: TraceParent | string;
  /** Default: `anthropic` or `openai`, by the API. */
  readonly provider?: string;
  /** When the request came, in any form that a hook's time may have. Default: now. */
  readonly time?: Time;
}

export interface TapOptions {
  /** For replaying recorded traffic. Default: `Date.now`. */
  readonly clock?: () => Time;
}

export type Forward = (request: Request) => Promise<Response>;

export interface Tap {
  /** Sends the request with `forward`, and gives its response, which is read as the caller reads it. */
  wrap(request: Request, forward: Forward, context?: CallContext): Promise<Response>;
  /** The same in steps, for any HTTP library. Gives `undefined` for a request that is no model call. */
  start(request: ModelRequest, context?: CallContext): TappedCall | undefined;
}

/** Starts the calls of requests that have been read. */
export function callStarter(
  sink: TrafficSink,
): (request: ReadRequest, context: CallContext, clock: () => Time) => TappedCall {
  const { report } = sink;
  let serial = 0;

  return (request, context, clock) => {
    const now = (): Micros => parseTime(clock()) ?? Date.now() * 1000;
    const { agent = request.agent, sessionId = request.sessionId, tenant, provider } = context;
    const at = parseTime(context.time) ?? now();
    if (!request.isReadable) {
      report({ code: "request_unread", message: "A model request's body could not be read as JSON." });
    }
    const owner = {
      tenant: tenant === undefined ? undefined : String(tenant),
      attributes: checkedContext("attributes", attributesSchema, context.attributes, report),
      parent: checkedContext("parent", traceParentSchema, context.parent, report),
    };
    const setting = {
      id: `${at}/${serial++}`,
      at,
      now,
      owner,
      provider: provider ?? request.api.provider,
      sink,
    };
    return new WireCall({ ...request, agent, sessionId }, setting);
  };
}

/**
 * Turns model traffic into llm scopes of a normalizer or a gateway. It never changes or fails a call.
 *
 * @example
 * const tap = createTap(normalizer);
 * const response = await tap.wrap(request, (request) => fetch(upstream, request));
 */
export function createTap(
  target: { readonly traffic: TrafficSink },
  { clock = Date.now }: TapOptions = {},
): Tap {
  if (!target?.traffic) throw new TypeError("A tap needs a normalizer or a gateway.");
  const startCall = callStarter(target.traffic);

  function start(request: ModelRequest, context: CallContext = {}): TappedCall | undefined {
    const read = readRequest(request, target.traffic);
    return read && !read.isWarmUp ? startCall(read, context, clock) : undefined;
  }

  return {
    start,
    wrap(request, forward, context): Promise<Response> {
      const { url, headers } = request;
      const time = context?.time ?? clock();
      return tapFetch(request, forward, (body) => start({ url, headers, body }, { ...context, time }));
    },
  };
}
