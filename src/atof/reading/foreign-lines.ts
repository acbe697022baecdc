/** Puts other producers' lines in our terms. Their order promises nothing, so they all wait for the input's end. */
import type { JsonObject, Micros, PricedCall, Role } from "../../core/events.ts";
import { isObject } from "../../core/json.ts";
import type { LlmEnd } from "../../core/signals.ts";
import { roundCost } from "../../core/usage.ts";
import type { Masker } from "../../masking/masker.ts";
import { endingOf, fieldsOf, usagesOf } from "./foreign-facts.ts";
import { withOurIds } from "./foreign-ids.ts";
import { byTime, type Fields, type Part } from "./parts.ts";

export interface ForeignOptions {
  readonly masker: Masker;
  readonly content?: boolean;
  /** Reads a provider's token counts, as `anySpending` does. Without it, only our own lines have tokens. */
  readonly spendingOf?: (
    usage: Fields,
    serviceTier: unknown,
  ) => Pick<LlmEnd, "usage" | "billing" | "longCacheWriteTokens">;
  /** Gives the cost of a call in US dollars. Our own lines keep the cost that they have. */
  readonly price?: (call: PricedCall) => number | undefined;
}

/** A scope of any other category is a step in the work, like a turn. */
const ROLES = new Map<unknown, Role>([
  ["agent", "subagent"],
  ["llm", "llm"],
  ["tool", "tool"],
  ["retriever", "tool"],
  ["embedder", "tool"],
  ["reranker", "tool"],
]);

/** A reply shows that a model call succeeded. */
const REPLY_KEYS = ["content", "tool_calls", "choices", "candidates", "output"];

const countOf = (value: unknown): number | undefined =>
  Number.isSafeInteger(value) ? Number(value) : undefined;

export class ForeignLines {
  readonly #options: ForeignOptions;
  readonly #id: (value: unknown) => string | undefined;
  readonly #parts: Part[] = [];
  /** Not masked yet: a call's arguments tell how to mask its result, and may come after it. */
  readonly #content = new Map<Part, { data: unknown; metadata: Fields }>();
  /** Scopes that say that they lie within a session. */
  readonly #inner = new Set<Part>();

  constructor(options: ForeignOptions, id: (value: unknown) => string | undefined) {
    this.#options = options;
    this.#id = id;
  }

  add(line: Fields, side: Part["side"], at: Micros, weight: number): void {
    const id = this.#id;
    const [given, data, profile] = [
      fieldsOf(line.metadata),
      fieldsOf(line.data),
      fieldsOf(line.category_profile),
    ];
    const role = side === "mark" ? undefined : (ROLES.get(line.category) ?? "turn");
    const category = role && id(line.category);
    const part: Part = {
      side,
      uuid: String(line.uuid),
      parentUuid: typeof line.parent_uuid === "object" ? null : String(line.parent_uuid ?? "") || null,
      name: id(line.name) ?? "unnamed",
      at,
      toolCallId: role === "tool" ? id(profile.tool_call_id) : undefined,
      model: role === "llm" ? id(profile.model_name ?? data.model) : undefined,
      data: null,
      metadata: {
        scope_role: role,
        session_id: id(given.session_id) ?? "",
        agent_kind: id(given.agent_kind) ?? "",
        attempt_index: countOf(given.attempt_index),
        turn_seq: countOf(given.turn_seq),
        hook_event_name: id(given.hook_event_name),
        ...(side === "end" && endingOf(given, data)),
      },
      attributes: category ? { "atof.category": category } : undefined,
      isForeign: true,
      weight,
    };
    if (side === "end" && role === "llm") this.#describeCall(part, data, profile, given);
    if (line.category === "guardrail" && side === "end" && data.rejected === true)
      part.metadata.outcome = "blocked";
    if (line.category === "guardrail" || (given.nemo_relay_scope_role ?? "session") !== "session")
      this.#inner.add(part);
    if (this.#options.content !== false) this.#content.set(part, { data: line.data, metadata: given });
    this.#parts.push(part);
  }

  /** Gives every part under our ids: the earliest first, and ends before starts of the same time. */
  *take(): Generator<Part> {
    const parts = this.#parts
      .splice(0)
      .sort((a, b) => a.at - b.at || +(b.side === "end") - +(a.side === "end") || byTime(a, b));
    const starts = new Map<string, Part>();
    const scopes = withOurIds(parts);
    for (const part of parts) if (part.side === "start") starts.set(part.uuid, this.#masked(part));
    for (const part of parts) {
      const start = starts.get(part.uuid);
      if (start && part.side === "end") start.model ??= part.model;
      this.#price(part, part.model ?? start?.model);
      const role = part.metadata.scope_role;
      const isTop = !scopes.has(part.parentUuid ?? "") && !this.#inner.has(part);
      if (isTop && (role === "subagent" || role === "turn")) {
        part.parentUuid = null;
        part.metadata.scope_role = "session";
        part.metadata.session_id ||= part.uuid;
        part.metadata.agent_kind ||= part.name;
      }
      yield this.#masked(part);
    }
  }

  #describeCall({ metadata }: Part, response: Fields, profile: Fields, given: Fields): void {
    const { usage, billing, longCacheWriteTokens } =
      usagesOf(response, profile, given)
        .map((counts) => this.#options.spendingOf?.(counts, response.service_tier))
        .find((found) => found?.usage) ?? {};
    const choice = fieldsOf(Array.isArray(response.choices) ? response.choices[0] : undefined);
    metadata.response_id = this.#id(response.id);
    metadata.finish_reason = this.#id(response.stop_reason ?? choice.finish_reason);
    Object.assign(metadata, { usage, cache_write_1h_tokens: longCacheWriteTokens || undefined }, billing);
    if (metadata.outcome !== "unknown" || metadata.inferred) return;
    if (response.error) metadata.outcome = "error";
    else if (usage || REPLY_KEYS.some((key) => response[key])) metadata.outcome = "ok";
  }

  #price({ metadata, at }: Part, model: string | undefined): void {
    const { usage, cache_write_1h_tokens: longCacheWriteTokens } = metadata;
    if (!usage || !model) return;
    const cost = this.#options.price?.({ model, usage, billing: metadata, longCacheWriteTokens, at });
    metadata.cost_usd = cost && roundCost(cost);
  }

  /** A producer may put anything in its metadata, so that is content too. A start's stays out of the arguments. */
  #masked(part: Part): Part {
    const content = this.#content.get(part);
    if (!content) return part;
    this.#content.delete(part);
    const { masker } = this.#options;
    const { side, uuid: id, name, metadata } = part;
    const isTool = metadata.scope_role === "tool";
    const key = side === "start" ? "input" : "output";
    const given = content.data ?? null;
    const value = isTool ? masker.fieldsOf({ id, name, [key]: given })(given, key) : masker.value(given);
    const isResult = isTool && side === "end";
    if (isObject(value) && (!isResult || "result" in value)) part.data = value;
    else if (value !== null) part.data = { [isResult ? "result" : "value"]: value };
    if (side === "start" || Object.keys(content.metadata).length === 0) return part;
    const theirs = masker.value(content.metadata) as JsonObject;
    part.data = { ...part.data, atof_metadata: theirs };
    const error = theirs["otel.status_description"] ?? theirs.error;
    if (typeof error === "string" && metadata.outcome === "error") part.error = error;
    return part;
  }
}
