import type { Agent } from "../core/agent/agent.ts";
import type { ImportOptions } from "../transcripts/importer.ts";
import { readPastSessions } from "../transcripts/past-reader.ts";
import { Books } from "./books.ts";
import { Dispatch } from "./dispatch.ts";

export type StoreImportOptions = Omit<ImportOptions, "exporters" | "resumable" | "restore"> & {
  readonly state: string;
};

/** Reads the sessions that have changed into the store, and sends nothing anywhere. */
export async function importToStore(
  { state, ...options }: StoreImportOptions,
  builtIn: readonly Agent[],
): Promise<void> {
  const books = new Books(state, options.onDiagnostic ?? (() => {}));
  try {
    const dispatch = new Dispatch({ books, filtersAll: true, keepsStore: true, content: options.content });
    const job = dispatch.start({ ...options, exporters: [] }, builtIn);
    for (const portion of readPastSessions(job.plan, job.agents)) await job.apply(portion);
    await job.shutdown();
    dispatch.commit(() => true, true);
  } finally {
    books.database.close();
  }
}
