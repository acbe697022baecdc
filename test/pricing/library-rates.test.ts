import { calcPrice, waitForUpdate } from "@pydantic/genai-prices";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { createPricer } from "../../src/pricing/prices.ts";

const providers = (await waitForUpdate()) ?? [];
const models = providers.flatMap(({ id, models }) => models.map((model) => ({ provider: id, ...model })));

function libraryCost({ provider, model, usage, longCacheWriteTokens, at }): number | undefined {
  const tokens = {
    ...usage,
    ...(longCacheWriteTokens ? { cache_write_1h_tokens: longCacheWriteTokens } : {}),
  };
  const timestamp = new Date(at / 1000);
  try {
    const byProvider = calcPrice(tokens, model, { providerId: provider, timestamp });
    return (byProvider ?? calcPrice(tokens, model, { timestamp }))?.total_price;
  } catch {
    return undefined;
  }
}

test("every model costs what the price library itself computes, in each tier and period", () => {
  const calls = fc.record({
    at: fc
      .integer({ min: Date.UTC(2024, 0) / 1000, max: Date.UTC(2028, 0) / 1000 })
      .map((seconds) => seconds * 1e6),
    longCacheWriteTokens: fc.nat(20_000),
    usage: fc.record({
      input_tokens: fc.nat(600_000),
      output_tokens: fc.nat(10_000),
      cache_read_tokens: fc.nat(100_000),
      cache_write_tokens: fc.nat(100_000),
    }),
  });
  const samples = fc.sample(calls, { seed: 1, numRuns: 6 * models.length, unbiased: true });
  const price = createPricer();
  const differences = samples.flatMap((sample, index) => {
    const { provider, id } = models[index % models.length];
    // The library gives these OpenAI's row, though OpenAI does not serve them.
    if (id.startsWith("gpt-oss") && ["openai", "fireworks"].includes(provider)) return [];
    // `regional` heads a row of the list, and real ids name their region.
    const call = { ...sample, provider, model: id.replace(/^regional\./, "us.") };
    const [ours, theirs] = [price(call), libraryCost(call)];
    return ours === theirs || Math.abs(ours - theirs) < 1e-11
      ? []
      : [`${provider} ${id}: ${ours}, not ${theirs}`];
  });
  expect(models.length).toBeGreaterThan(500);
  expect(differences).toEqual([]);
});

test("the library's prices change only on the quarter hour, for which we keep them", () => {
  const constraints = models
    .flatMap(({ prices }) => (Array.isArray(prices) ? prices : []))
    .map((price) => price.constraint);
  const times = constraints
    .flatMap((constraint) => Object.entries(constraint ?? {}))
    .filter(([key]) => key !== "type");
  expect(times.length).toBeGreaterThan(0);
  for (const [, time] of times) expect(time).toMatch(/^(\d{4}-\d\d-\d\d|\d\d:(00|15|30|45):00Z)$/);
});
