/** Arithmetic for sources that report a sum beside some of the calls in it. */
import type { Usage } from "./events.ts";
import { addUsage, roundCost } from "./usage.ts";

export interface Spend {
  readonly usage: Usage;
  readonly costUsd?: number;
}

export const NO_SPEND: Spend = { usage: { input_tokens: 0, output_tokens: 0 }, costUsd: 0 };

export const isNothing = ({ usage }: Spend): boolean => usage.input_tokens + usage.output_tokens === 0;

/** The cost is unknown if either part's is. */
export function addSpend(sum: Spend | undefined, more: Spend): Spend {
  const { usage, costUsd } = sum ?? NO_SPEND;
  const cost = costUsd === undefined || more.costUsd === undefined ? undefined : costUsd + more.costUsd;
  return { usage: addUsage({ ...usage }, more.usage), costUsd: cost };
}

/** Gives `undefined` if `part` has more tokens than `whole`. */
export function spendWithout(whole: Spend, part: Spend): Spend | undefined {
  const usage = { ...whole.usage };
  if (part.usage.input_tokens > usage.input_tokens || part.usage.output_tokens > usage.output_tokens)
    return undefined;
  for (const key of Object.keys(usage) as (keyof Usage)[]) {
    const count = usage[key];
    if (count !== undefined) usage[key] = Math.max(0, count - (part.usage[key] ?? 0));
  }
  return { usage, costUsd: whole.costUsd && Math.max(0, roundCost(whole.costUsd - (part.costUsd ?? 0))) };
}
