/** Makes a printed run's model calls add up to the totals that the agent printed after them. */

import type { PrintedRun, SpendByModel } from "../../core/agent/printed.ts";
import type { LlmEnd } from "../../core/signals.ts";
import { addSpend, NO_SPEND, type Spend, spendWithout } from "../../core/spend.ts";

import { GIVEN_EARLIER } from "./held-runs.ts";

const sumOf = (parts: readonly Partial<Spend>[]): Spend =>
  parts.reduce<Spend>(
    (sum, { usage, costUsd }) => (usage ? addSpend(sum, { usage, costUsd }) : sum),
    NO_SPEND,
  );

/** What the session's totals have grown by. Older versions start them afresh in each process. */
function growth(now: SpendByModel, before: SpendByModel, seen: Spend): SpendByModel {
  const earlier = new Map(Object.entries(before));
  const grown: [string, Spend][] = [];
  for (const [model, total] of Object.entries(now)) {
    const more = spendWithout(total, earlier.get(model) ?? NO_SPEND);
    if (!more) return now;
    grown.push([model, more]);
  }
  return spendWithout(sumOf(grown.map(([, spend]) => spend)), seen) ? Object.fromEntries(grown) : now;
}

/** Shares out the output tokens that placeholders left out, by how much each call wrote. */
function apportion(unsure: readonly LlmEnd[], tokens: number): void {
  const sizes = unsure.map((call) => JSON.stringify(call.output ?? "").length);
  let size = sizes.reduce((sum, one) => sum + one, 0);
  for (const [index, { usage }] of unsure.entries()) {
    const own = sizes[index] as number;
    const share = Math.round((tokens * own) / size);
    if (usage) usage.output_tokens += share;
    tokens -= share;
    size -= own;
  }
}

/** Corrects `calls`, and gives one more that stands for whatever else `total` holds. */
function settle(calls: readonly LlmEnd[], total: Spend, model: string | undefined): LlmEnd[] {
  const rest = spendWithout(total, sumOf(calls))?.usage;
  if (!rest) return [];
  const unsure = calls.filter((call) => call.partialUsage);
  // Calls that have been given already cannot take their shares, and the others must not get them.
  const canShare = unsure.length > 0 && !calls.some((call) => call.inferred === GIVEN_EARLIER);
  const holdsAll = rest.input_tokens === 0 && (canShare || rest.output_tokens === 0);
  for (const call of unsure) {
    call.partialUsage = undefined;
    if (rest.output_tokens > 0 && (unsure.length > 1 || !holdsAll)) call.inferred = "usage_apportioned";
  }
  if (holdsAll) {
    apportion(unsure, rest.output_tokens);
    // A sum cannot be priced where rates depend on the size of each request.
    const [only] = calls;
    if (only?.purpose === "total" && calls.length === 1) only.costUsd ??= total.costUsd;
    return [];
  }
  const costUsd = calls.length === 0 ? total.costUsd : undefined;
  const sum = { purpose: "total", inferred: "sum_of_calls", outcome: "ok", hidesFailures: true } as const;
  return [{ type: "llm.end", model: model || undefined, usage: rest, costUsd, ...sum }];
}

/** Calls may name a model otherwise than the totals do, so those that match none are settled together. */
function settleModels(calls: readonly LlmEnd[], spent: SpendByModel): LlmEnd[] {
  const strays = calls.filter(({ model = "", usage }) => usage && !Object.hasOwn(spent, model));
  const sums: LlmEnd[] = [];
  let pooled: Spend | undefined;
  for (const [model, total] of Object.entries(spent)) {
    const own = calls.filter((call) => (call.model ?? "") === model);
    if (own.length > 0 || strays.length === 0) sums.push(...settle(own, total, model));
    else pooled = addSpend(pooled, total);
  }
  if (pooled) return [...sums, ...settle(strays, pooled, strays[0]?.model)];
  // Otherwise the strays are somewhere in the totals, and a sum would count them again.
  return strays.length === 0 ? sums : [];
}

export interface Settlement {
  /** Stand for calls of the run that were not printed. */
  readonly inRun: LlmEnd[];
  /** The same, where the calls may have been made before the run. */
  readonly inSession: LlmEnd[];
  /** All that the totals add to the session. */
  readonly spent?: Spend;
}

/** `before` is the session's totals as its previous run printed them. */
export function settleRun(
  { steps: own, earlier = [], totals = {}, model }: PrintedRun,
  before?: SpendByModel,
): Settlement {
  const steps = [...earlier, ...own];
  const callsOf = (some: typeof steps): LlmEnd[] =>
    some.flatMap(({ signals }) => signals.filter((signal) => signal.type === "llm.end"));
  const { main, run, session } = totals;
  const ownCalls = callsOf(steps.filter((step) => step.subagentId === undefined));
  const inRun = main ? settle(ownCalls, main, model) : [];
  const calls = [...callsOf(steps), ...inRun];
  const byModel = run ?? (session && growth(session, before ?? {}, sumOf(calls)));
  if (!byModel) return { inRun, inSession: [] };
  const others = settleModels(calls, byModel);
  const spent = sumOf(Object.values(byModel));
  const mayBeEarlier = main && !run && !before;
  return mayBeEarlier
    ? { inRun, inSession: others, spent }
    : { inRun: [...inRun, ...others], inSession: [], spent };
}
