/** One figure of every session, by its key, to sort by. Each reads no more than that figure needs. */
import { priceSteps } from "../../pricing/steps.ts";
import { covered, type Interval } from "../findings/scopes.ts";
import type { History } from "../history.ts";
import type { StoredCall } from "../pricing.ts";
import { queryTally } from "../tally.ts";

type Weights = Map<number, number>;
type Packed = { readonly json: string };

/** The driver is slow to hand over many rows, so they come as one text. */
const unpacked = <Row>(packed: Packed[]): Row[] => JSON.parse(packed[0]?.json ?? "[]");

/** The microseconds in which a run was going on. */
export function activeTimes({ database, sessions }: History): Weights {
  const runs = `SELECT json_group_array(json_array(start_at, coalesce(start_at + duration, last_at))) FROM scope_own
    WHERE scope_own.session = session.key AND role = 'run'
      AND shared NOT IN (SELECT key FROM scope_shared WHERE start_inferred LIKE '%time_not_recorded%')`;
  const sql = `SELECT json_group_array(json_array(key, json((${runs})))) AS json FROM session WHERE ${sessions}`;
  return new Map(
    unpacked<[number, Interval[]]>(database.all(sql))
      .filter(([, intervals]) => intervals.length > 0)
      .map(([key, intervals]) => [key, covered(intervals)]),
  );
}

async function failures(history: History): Promise<Weights> {
  const query = (tally: string): string => `SELECT json_group_array(json_array(session, count)) AS json
    FROM (SELECT session, sum(failed_tools + failed_llm_calls) AS count FROM ${tally} GROUP BY session)`;
  return new Map(
    unpacked<[number, number]>(queryTally(history, await priceSteps(history.publishedPrices), query)),
  );
}

const PRICED = [
  ...[
    "session",
    "llm_calls",
    "provider",
    "service_tier",
    "inference_geo",
    "web_searches",
    "cost_usd",
    "cost_reported",
  ],
  ...["input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens", "cache_write_1h_tokens"],
].map((name) => `'${name}', ${name}`);

async function costs(history: History): Promise<Weights> {
  const query = (tally: string): string =>
    `SELECT json_group_array(json_object('name', model, 'start_at', priced_at, ${PRICED})) AS json
     FROM ${tally} WHERE llm_calls > 0`;
  const sums = queryTally<Packed>(history, await priceSteps(history.publishedPrices), query);
  const weights: Weights = new Map();
  for (const sum of unpacked<StoredCall & { session: number; llm_calls: number }>(sums)) {
    const cost = history.costOf(sum, sum.llm_calls);
    if (cost !== undefined) weights.set(sum.session, (weights.get(sum.session) ?? 0) + cost);
  }
  return weights;
}

export const WEIGHTS = { cost: costs, time: activeTimes, failures };
