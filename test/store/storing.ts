import { StoreBatch } from "../../src/store/batch.ts";
import { writeUpdates } from "../../src/store/write.ts";

/** Stores a trace's events, `size` rows at a time. */
export function store(database, source, events, size = Number.POSITIVE_INFINITY) {
  const batch = new StoreBatch(source);
  for (const event of events) {
    batch.add(event);
    if (batch.size >= size) writeUpdates(database, structuredClone(batch.take()));
  }
  writeUpdates(database, batch.take());
}

export const TOKENS = `SELECT total(input_tokens) input, total(output_tokens) output,
  total(cache_read_tokens) read, total(cache_write_tokens) written FROM llm_calls`;

export const tokensIn = (database) => database.all(TOKENS)[0];

export const countsIn = (database) =>
  Object.fromEntries(
    database.all("SELECT role, count(*) n FROM scope GROUP BY role").map(({ role, n }) => [role, n]),
  );

export const orphansIn = (database) =>
  database.all(`SELECT role, name FROM scope
    WHERE parent NOT IN (SELECT id FROM scope) OR run NOT IN (SELECT id FROM scope WHERE role = 'run')`);
