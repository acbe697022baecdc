/** What every report begins with: the store, brought up to date, and what the report is to cover. */
import type { Agent } from "../core/agent/agent.ts";
import type { Report } from "../core/diagnostics.ts";
import { createPricer } from "../pricing/prices.ts";
import type { PriceOverrides } from "../pricing/rates.ts";
import { savedPrices } from "../pricing/saved.ts";
import { stateDirectory } from "../state/directory.ts";
import { StoreBatch } from "../store/batch.ts";
import type { Database } from "../store/database.ts";
import { openDatabase } from "../store/open.ts";
import { writeUpdates } from "../store/write.ts";
import { agentHomes } from "../transcripts/homes.ts";
import { createImport } from "../transcripts/importer.ts";
import { readPastSessions } from "../transcripts/past-reader.ts";
import { type FilterOptions, sessionCondition, type Window, windowOf } from "./filters.ts";
import { type CallPricer, storedCallPricer } from "./pricing.ts";

export interface HistoryOptions extends FilterOptions {
  readonly state?: string;
  /** Covers only the sessions in this directory, and leaves the store in `state` alone. */
  readonly agentHome?: string;
  /** They apply to this report, and are not stored. */
  readonly prices?: PriceOverrides;
  readonly onProgress?: (progress: { readBytes: number; totalBytes: number }) => void;
  readonly onDiagnostic?: Report;
}

export interface History {
  readonly database: Database;
  readonly window: Window;
  /** An SQL condition on the table `session`: it is of the agent and the project that were asked for. */
  readonly sessions: string;
  /** Where the agents' files were looked for. */
  readonly homes: readonly string[];
  readonly costOf: CallPricer;
  /** Reads the sessions that have changed. */
  update(): Promise<void>;
}

/** The store is open until `read` has finished. Bad options throw `InputError`, before anything is read. */
export async function withHistory<Result>(
  options: HistoryOptions,
  agents: readonly Agent[],
  read: (history: History) => Result | Promise<Result>,
): Promise<Result> {
  const { agent, agentHome, onDiagnostic } = options;
  const window = windowOf(options);
  const publishedPrices = savedPrices(options.state);
  const homes = agentHomes(
    agents.filter(({ name }) => name === (agent ?? name)),
    agentHome,
  );
  const database = openDatabase(agentHome ? undefined : stateDirectory(options.state), onDiagnostic);

  async function update(): Promise<void> {
    const batch = new StoreBatch("files");
    const exporters = [{ name: "store", export: batch.add.bind(batch) }];
    const job = createImport({ homes, publishedPrices, onDiagnostic, exporters }, agents);
    for (const portion of readPastSessions(job.plan, job.agents)) {
      await job.apply(portion);
      writeUpdates(database, batch.take());
    }
    await job.shutdown();
  }

  try {
    await update();
    return await read({
      database,
      window,
      sessions: sessionCondition(database, options),
      homes: [...new Set(Object.values(homes).flatMap((home) => home ?? []))],
      costOf: storedCallPricer(createPricer(options.prices, publishedPrices)),
      update,
    });
  } finally {
    database.close();
  }
}
