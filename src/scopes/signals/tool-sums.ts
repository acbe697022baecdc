/** A tool may report the sum of the model calls that it made, and a subagent's hooks may have told each of them. */
import type { LlmEnd } from "../../core/signals.ts";
import { addSpend, isNothing, NO_SPEND, type Spend, spendWithout } from "../../core/spend.ts";
import { CALLS } from "../joining/model-calls.ts";
import type { Delegation } from "../tree/scope.ts";
import type { Step } from "../tree/session.ts";
import { rootOf } from "../tree/shape.ts";

/** A sum follows its subagents closely, and a sum's reports follow one another. */
const REMEMBERED = 64;

function keepLatest<Item>(items: Item[] | undefined, item: Item): Item[] {
  return [...(items ?? []), item].slice(-REMEMBERED);
}

/** Notes what the observation's subagent, if it has one, has spent. */
export function noteDelegated(step: Step, spend: Spend): void {
  const { subagentId } = step.observation;
  if (subagentId === undefined) return;
  const { facts } = rootOf(step);
  const earlier = facts.delegated?.find((one) => one.subagentId === subagentId);
  const spawnedBy = step.session.subagents.get(subagentId)?.facts.spawnedBy;
  const others = facts.delegated?.filter((one) => one !== earlier);
  facts.delegated = keepLatest(others, { subagentId, spawnedBy, spend: addSpend(earlier?.spend, spend) });
}

const totalOf = (some: readonly Delegation[]): Spend =>
  some.reduce((sum, { spend }) => addSpend(sum, spend), NO_SPEND);

/** Those that the tool started. Any other, such as one that it only waited for, is known by an equal sum. */
function subagentsIn(sum: Spend, toolId: string, all: readonly Delegation[]): readonly Delegation[] {
  const own = all.filter(({ spawnedBy }) => spawnedBy === toolId || spawnedBy?.startsWith(`${toolId}/`));
  const equal = [own, all, ...all.map((one) => [one])].find((some) => {
    const rest = spendWithout(sum, totalOf(some));
    return rest && isNothing(rest);
  });
  return equal ?? (spendWithout(sum, totalOf(own)) ? own : []);
}

/** The part of a tool's sum that no other scope holds, if there is any. Every report of it loses the same. */
export function uncountedSum(step: Step, signal: LlmEnd, toolId: string): LlmEnd | undefined {
  const { facts } = rootOf(step);
  const sum = { usage: signal.usage ?? NO_SPEND.usage, costUsd: signal.costUsd };
  let known = facts.toolSums?.find((one) => one.toolId === toolId);
  if (!known) {
    const others =
      facts.delegated?.filter(({ subagentId }) => subagentId !== step.observation.subagentId) ?? [];
    const counted = subagentsIn(sum, toolId, others);
    facts.delegated = facts.delegated?.filter((one) => !counted.includes(one));
    known = { toolId, counted: totalOf(counted), reported: sum.usage.input_tokens };
    facts.toolSums = keepLatest(facts.toolSums, known);
    // A subagent's own caller will report these too.
    if (counted.length > 0) noteDelegated(step, known.counted);
  }
  const isLessened = CALLS[step.source].lessensSums && sum.usage.input_tokens < known.reported;
  const rest = isLessened ? sum : spendWithout(sum, known.counted);
  return rest && !isNothing(rest) ? { ...signal, ...rest } : undefined;
}
