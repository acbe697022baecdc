// OTLP's JSON, written as text. The SDK builds four objects for each attribute first, at several times the cost.
import type { Attributes, ScopeEnd } from "../../core/events.ts";
import { quote } from "../json-text.ts";
import {
  type Attribute,
  type AttributeValue,
  SCOPE_NAME,
  type Span,
  type SpanEvent,
  type SpanSettings,
  spanOf,
} from "./span.ts";

const [KIND_INTERNAL, KIND_CLIENT] = [1, 3];
const STATUS_ERROR = 2;
const FLAG_SAMPLED = 1;
const MAX_REMEMBERED_KEYS = 256;
const MAX_REMEMBERED_LENGTH = 200;

/** The body of one OTLP/HTTP request. Equal events and settings give equal bytes. */
export function encodeRequest(
  ends: readonly ScopeEnd[],
  settings: SpanSettings & { resource: Attributes },
): Buffer {
  const spans = ends.map((end) => encodeSpan(spanOf(end, settings)));
  return requestOf(spans, settings.resource);
}

/** A request's body from spans that `encodeSpan` wrote, for a caller that needs their sizes first. */
export function requestOf(spans: readonly string[], resource: Attributes): Buffer {
  return Buffer.from(
    `{"resourceSpans":[{"resource":{"attributes":[${encodeAttributes(Object.entries(resource))}]},` +
      `"scopeSpans":[{"scope":{"name":"${SCOPE_NAME}"},"spans":[${spans.join(",")}]}]}]}`,
  );
}

export function encodeSpan(span: Span): string {
  const parent = span.parentSpanId === undefined ? "" : `,"parentSpanId":"${span.parentSpanId}"`;
  return (
    `{"traceId":"${span.traceId}","spanId":"${span.spanId}"${parent},"flags":${FLAG_SAMPLED},` +
    `"name":${quote(span.name)},"kind":${span.isClient ? KIND_CLIENT : KIND_INTERNAL},` +
    `"startTimeUnixNano":"${nanos(span.start)}","endTimeUnixNano":"${nanos(span.end)}",` +
    `"attributes":[${encodeAttributes(span.attributes)}],` +
    `"events":[${span.events.map(encodeEvent).join(",")}],"status":${encodeStatus(span)}}`
  );
}

function nanos(micros: number): string {
  return micros > 0 ? `${micros}000` : "0";
}

function encodeStatus({ failed, statusMessage }: Span): string {
  return failed ? JSON.stringify({ code: STATUS_ERROR, message: statusMessage }) : `{"code":0}`;
}

function encodeEvent({ name, at, attributes }: SpanEvent): string {
  return `{"name":${quote(name)},"timeUnixNano":"${nanos(at)}","attributes":[${encodeAttributes(attributes)}]}`;
}

function encodeAttributes(attributes: readonly Attribute[]): string {
  let text = "";
  for (const [key, value] of attributes) {
    text += text === "" ? encodeAttribute(key, value) : `,${encodeAttribute(key, value)}`;
  }
  return text;
}

/** Neighbouring spans share most values, so each key's last one is kept with its text. */
const latest = new Map<string, { head: string; value?: AttributeValue; text: string }>();

function encodeAttribute(key: string, value: AttributeValue): string {
  let last = latest.get(key);
  if (last?.value === value) return last.text;
  if (last === undefined) {
    last = { head: `{"key":${quote(key)},"value":`, value: undefined, text: "" };
    if (latest.size < MAX_REMEMBERED_KEYS) latest.set(key, last);
  }
  const text = `${last.head}${encodeValue(value)}}`;
  if (text.length < MAX_REMEMBERED_LENGTH) {
    last.value = value;
    last.text = text;
  }
  return text;
}

function encodeValue(value: AttributeValue): string {
  if (typeof value === "string") return `{"stringValue":${quote(value)}}`;
  if (typeof value === "boolean") return `{"boolValue":${value}}`;
  if (typeof value === "object") return `{"arrayValue":{"values":[${value.map(encodeValue).join(",")}]}}`;
  if (Number.isSafeInteger(value)) return `{"intValue":${value}}`;
  return Number.isFinite(value) ? `{"doubleValue":${value}}` : `{"doubleValue":"${value}"}`;
}
