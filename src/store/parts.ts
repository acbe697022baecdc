/** A scope whose contents reach a destination at several times goes as several spans, each of which is a part. */
import type { EndMetadata, Mark, Micros, ScopeEnd, ScopeStart } from "../core/events.ts";
import { addUsage, roundCost } from "../core/usage.ts";
import { uuidOf } from "../scopes/index.ts";

/** The calls under one span. */
export class Part {
  from: Micros = Number.POSITIVE_INFINITY;
  to: Micros = 0;
  #usage: EndMetadata["usage"];
  #costUsd: number | undefined;
  #withoutUsage = 0;
  #withoutCost = 0;
  #failedTools = 0;

  /** A scope by itself, without what it holds. */
  static of({ start, at, metadata }: ScopeEnd): Part {
    const part = new Part();
    [part.from, part.to] = [start.at, at];
    if (start.role === "tool" && metadata.outcome === "error") part.#failedTools = 1;
    if (start.role !== "llm") return part;
    const { usage, cost_usd, partial_usage, http_status = 0 } = metadata;
    [part.#usage, part.#costUsd] = [usage && { ...usage }, cost_usd];
    // A request that the provider refused used nothing.
    if (http_status >= 400) return part;
    part.#withoutUsage = Number(!usage || partial_usage === true);
    part.#withoutCost = Number(cost_usd === undefined || partial_usage === true);
    return part;
  }

  add(other: Part): this {
    this.from = Math.min(this.from, other.from);
    this.to = Math.max(this.to, other.to);
    if (other.#usage) this.#usage = addUsage(this.#usage, other.#usage);
    if (other.#costUsd !== undefined) this.#costUsd = (this.#costUsd ?? 0) + other.#costUsd;
    this.#withoutUsage += other.#withoutUsage;
    this.#withoutCost += other.#withoutCost;
    this.#failedTools += other.#failedTools;
    return this;
  }

  addMarks(marks: readonly Mark[]): void {
    const gaps = marks.filter(({ name }) => name === "history_missing").length;
    this.#withoutUsage += gaps;
    this.#withoutCost += gaps;
    for (const { at } of marks) this.to = Math.max(this.to, at);
  }

  /** The scope's metadata, with the totals of this part alone. */
  describe(whole: EndMetadata): EndMetadata {
    return {
      ...whole,
      total_usage: this.#usage,
      total_cost_usd: this.#costUsd === undefined ? undefined : roundCost(this.#costUsd),
      calls_without_usage: this.#withoutUsage || undefined,
      calls_without_cost: this.#withoutCost || undefined,
      failed_tools: whole.failed_tools === undefined ? undefined : this.#failedTools,
    };
  }
}

/** By the id of the span that each lies under. */
export type Parts = Map<string, Part>;

export function addPart(parts: Parts, spanId: string, part: Part): void {
  parts.set(spanId, (parts.get(spanId) ?? new Part()).add(part));
}

export function movedStart(start: ScopeStart, uuid: string, parentUuid: string | null): ScopeStart {
  if (uuid === start.uuid) return { ...start, parentUuid };
  return { ...start, uuid, parentUuid, metadata: { ...start.metadata, inferred: "continuation" } };
}

export function movedMarks(marks: readonly Mark[], parentUuid: string): Mark[] {
  return marks.map((mark) =>
    mark.parentUuid === parentUuid
      ? mark
      : { ...mark, uuid: uuidOf(`${parentUuid}/${mark.uuid}`), parentUuid },
  );
}
