/** Finds the payload, and what was saved beside it, in whatever a hook script wrote. */
import type { Fields } from "../core/agent/printed.ts";
import { isObject, parseJson } from "../core/json.ts";

export interface Unwrapped {
  readonly payload: Fields;
  /** The time as it was written. */
  readonly time: unknown;
  readonly agent?: string;
  readonly headers?: Record<string, string>;
}

const NAME_KEYS = ["hook_event_name", "hookEventName", "event_name", "eventName"];
/** Common words, which name a hook only beside a session id. */
const LOOSE_NAME_KEYS = [
  "event",
  "hook",
  "hook_name",
  "hook_type",
  "hook_event",
  "hook_event_type",
  "event_type",
];
const PAYLOAD_KEYS = ["payload", "data", "stdin", "input", "raw", "body", "event"];
const TIME_KEY =
  /^[_@]*(t|ts|at|when|now|date|datetime|epoch|unix|(log|event|hook)?_?time(_?stamp)?|(logged|received|recorded|captured|created)_?(at)?)(_?([mun]?s|utc|iso|unix))?$/i;
const DATE_AND_CLOCK = /^\d{4}-\d\d-\d\d.\d\d:/;
const MAX_WRAPPERS = 3;

/** Takes ownership of `record`. Gives `undefined` when it holds no hook. `isHook` knows payloads of unusual shape. */
export function unwrap(record: Fields, isHook: (payload: Fields) => boolean): Unwrapped | undefined {
  const layers = namedLayers(record, MAX_WRAPPERS) ?? looseLayers(record) ?? unusualLayers(record, isHook);
  if (!layers) return undefined;
  const payload = layers.pop() as Fields;
  let time: unknown;
  for (const envelope of layers) {
    time ??= envelope.ts ?? envelopeTime(envelope);
    const session = sessionOf(envelope);
    if (session !== undefined && sessionOf(payload) === undefined) payload.session_id = session;
  }
  time ??= takeInlineTime(payload);
  const agent = typeof record.agent === "string" ? record.agent : undefined;
  if (payload === record) return { payload, time, agent };
  return { payload, time, agent, headers: headersOf(record.headers) };
}

export function namesHook(record: Fields): boolean {
  return namedLayers(record, MAX_WRAPPERS) !== undefined;
}

/** The envelopes, outermost first, and then the payload that names its hook. */
function namedLayers(record: Fields, depth: number): Fields[] | undefined {
  const name = firstString(record, NAME_KEYS);
  if (name !== undefined) {
    // Some envelopes repeat the hook's name. A tool's input or result that looks like a hook is not a payload.
    for (const key of PAYLOAD_KEYS) {
      const inner = asFields(record[key]);
      if (inner && firstString(inner, NAME_KEYS) === name) return [record, inner];
    }
    return [record];
  }
  // A native event names itself by `type`, and what lies below it is content.
  if (depth === 0 || (depth < MAX_WRAPPERS && typeof record.type === "string")) return undefined;
  for (const key in record) {
    const inner = asFields(record[key]);
    const layers = inner && namedLayers(inner, depth - 1);
    if (layers) return [record, ...layers];
  }
  return undefined;
}

/** For payloads without `hook_event_name`: events that name themselves by `type`, and scripts that moved the name elsewhere. */
function looseLayers(record: Fields): Fields[] | undefined {
  const name = firstString(record, LOOSE_NAME_KEYS);
  const hasSession = sessionOf(record) !== undefined;
  if (typeof record.type === "string" && typeof record.session_id === "string" && !isObject(record.event)) {
    return [record];
  }
  for (const key in record) {
    const inner = asFields(record[key]);
    if (!inner) continue;
    const ownSession = sessionOf(inner) !== undefined;
    const usualKey = key !== "input" && PAYLOAD_KEYS.includes(key);
    if (!ownSession && !(usualKey && (hasSession || "agent" in record))) continue;
    if (typeof inner.type !== "string" && name !== undefined) inner.hook_event_name = name;
    return [record, inner];
  }
  if (name === undefined || !hasSession) return undefined;
  record.hook_event_name = name;
  return [record];
}

function unusualLayers(record: Fields, isHook: (payload: Fields) => boolean): Fields[] | undefined {
  if (isHook(record)) return [record];
  const inner = PAYLOAD_KEYS.map((key) => asFields(record[key])).find((fields) => fields && isHook(fields));
  return inner && [record, inner];
}

function envelopeTime(envelope: Fields): unknown {
  // A script may save a date and a clock time too, beside the field that holds both.
  const entries = Object.entries(envelope);
  const dated = entries.filter(([, value]) => typeof value === "string" && DATE_AND_CLOCK.test(value));
  return (dated.find(isTimeEntry) ?? entries.find(isTimeEntry) ?? dated[0])?.[1];
}

function isTimeEntry([key, value]: [string, unknown]): boolean {
  return (typeof value === "string" || typeof value === "number") && TIME_KEY.test(key);
}

/** Removes the script's addition, so that the payload is again what the agent sent. */
function takeInlineTime(payload: Fields): unknown {
  for (const key in payload) {
    const value = payload[key];
    if (!isTimeEntry([key, value])) continue;
    delete payload[key];
    return value;
  }
  return undefined;
}

function headersOf(value: unknown): Record<string, string> | undefined {
  if (!isObject(value)) return undefined;
  for (const key in value) if (typeof value[key] !== "string") delete value[key];
  return value as Record<string, string>;
}

function sessionOf(fields: Fields): unknown {
  return fields.session_id ?? fields.sessionId ?? undefined;
}

function asFields(value: unknown): Fields | undefined {
  const parsed = typeof value === "string" && value.startsWith("{") ? parseJson(value) : value;
  return isObject(parsed) ? parsed : undefined;
}

function firstString(fields: Fields, keys: readonly string[]): string | undefined {
  for (const key of keys) {
    const value = fields[key];
    if (typeof value === "string") return value;
  }
  return undefined;
}
