/** The `result` with which Claude Code ends each prompt. */
import * as z from "zod";
import { amount, count, flag, lenient, quantity, text } from "../../../classification/fields.ts";
import type { Fields, SpendByModel, Totals } from "../../../core/agent/printed.ts";
import { type Ending, wrap } from "../../../core/signals.ts";
import { addSpend } from "../../../core/spend.ts";
import { anthropicSpending } from "../../../models/usage.ts";

/** Totals and `init` mark a model's long context, and replies do not. */
export const plainModel = (model: string): string => model.replace(/\[\w+\]$/, "");

const modelUsage = z.object({
  inputTokens: quantity,
  outputTokens: quantity,
  cacheReadInputTokens: count,
  cacheCreationInputTokens: count,
  costUSD: amount,
});

const result = z.object({
  subtype: text,
  is_error: flag,
  result: text,
  errors: lenient(z.array(z.string())),
  terminal_reason: text,
  total_cost_usd: amount,
  modelUsage: lenient(z.record(z.string(), modelUsage)),
  model_usage_since_last_result: lenient(z.record(z.string(), modelUsage)),
});

function addModels(
  sums: SpendByModel | undefined,
  more: Record<string, z.output<typeof modelUsage>>,
): SpendByModel {
  const all = new Map(Object.entries(sums ?? {}));
  for (const [name, spent] of Object.entries(more)) {
    const { cacheReadInputTokens: read = 0, cacheCreationInputTokens: written = 0 } = spent;
    const usage = {
      input_tokens: spent.inputTokens + read + written,
      output_tokens: spent.outputTokens,
      cache_read_tokens: read,
      cache_write_tokens: written,
    };
    const model = plainModel(name);
    all.set(model, addSpend(all.get(model), { usage, costUsd: spent.costUSD }));
  }
  return Object.fromEntries(all);
}

/** Adds a result's figures to `totals`, and gives how its prompt ended. */
export function readResult(event: Fields, totals: Totals): Ending {
  const fields = result.parse(event);
  const { modelUsage: session, model_usage_since_last_result: run } = fields;
  const { usage } = anthropicSpending(event.usage);
  // With `modelUsage`, the cost is the session's and not the prompt's.
  if (usage)
    totals.main = addSpend(totals.main, { usage, costUsd: session ? undefined : fields.total_cost_usd });
  if (run) totals.run = addModels(totals.run, run);
  if (session && Object.keys(session).length > 0) totals.session = addModels(undefined, session);

  if (fields.terminal_reason?.startsWith("aborted")) return { outcome: "interrupted" };
  // A provider's error has the subtype `success`.
  if (fields.subtype === "success" && !fields.is_error)
    return { outcome: "ok", output: wrap("answer", fields.result) };
  return { outcome: "error", error: fields.errors?.join("\n") || fields.result || fields.subtype };
}
