/** What Claude Code records beside the conversation: its own model calls, and what the session has cost. */

import * as z from "zod";
import { amount, count } from "../../../classification/fields.ts";
import type { ReaderContext, Row } from "../../../core/agent/transcripts.ts";
import type { Micros } from "../../../core/events.ts";
import { isObject } from "../../../core/json.ts";
import type { LlmEnd } from "../../../core/signals.ts";
import { anthropicSpending } from "../../../models/usage.ts";
import { asText, recorded } from "../../../transcripts/format.ts";

const runningCost = z.object({
  totalCostUSD: amount,
  hasUnknownModelCost: z.unknown().optional(),
  modelUsage: z.record(z.string(), z.object({ outputTokens: count })),
});

export class Ledger {
  readonly #context: ReaderContext;
  /** The side call, such as a compaction, that was sent and not yet answered. */
  #sent: { at: Micros; model?: string } | undefined;
  #spent = { costUsd: 0, outputTokens: 0 };

  constructor(context: ReaderContext) {
    this.#context = context;
  }

  sideCall({ attachment, uuid }: Row, at: Micros): void {
    if (!isObject(attachment)) return;
    const { sent, came, source } = attachment;
    if (isObject(sent)) this.#sent = { at, model: asText(sent.model) };
    if (!isObject(came) || !this.#context.claim(`${uuid}/${at}`)) return;
    const failed = came.isAnswered === false ? "error" : "ok";
    const end: LlmEnd = {
      type: "llm.end",
      id: asText(uuid),
      provider: "anthropic",
      model: this.#sent?.model,
      purpose: source === "compact" ? "compaction" : (asText(source) ?? "side_call"),
      finishReason: asText(came.stop_reason),
      outcome: came.isAborted === true ? "interrupted" : failed,
      ...anthropicSpending(came.usage),
    };
    this.#context.emit(recorded(at, { since: this.#sent?.at }, end));
  }

  /** The row holds running totals, which go on across resumes. */
  cost(row: Row, at: Micros): void {
    const totals = runningCost.safeParse(row).data;
    if (!totals?.totalCostUSD || totals.hasUnknownModelCost) return;
    const costUsd = totals.totalCostUSD;
    const models = Object.values(totals.modelUsage);
    const outputTokens = models.reduce((sum, model) => sum + (model.outputTokens ?? 0), 0);
    const before = outputTokens < this.#spent.outputTokens ? { costUsd: 0, outputTokens: 0 } : this.#spent;
    this.#spent = { costUsd, outputTokens };
    const more = { costUsd: costUsd - before.costUsd, outputTokens: outputTokens - before.outputTokens };
    if (more.outputTokens > 0) this.#context.emit(recorded(at, {}, { type: "cost", ...more }));
  }
}
