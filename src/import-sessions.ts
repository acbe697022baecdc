import { z } from "zod";
import { parseTime } from "./core/time.ts";
import { checkOptions, PIPELINE_OPTIONS, type PipelineOptions } from "./pipeline/options.ts";
import { Pipeline, type Stats } from "./pipeline/pipeline.ts";
import { SILENCE } from "./scopes/limits.ts";
import type { Snapshot } from "./scopes/snapshot.ts";
import { openHomes } from "./transcripts/formats.ts";
import { AGENT_NAMES, type AgentHomes, agentHomes } from "./transcripts/homes.ts";
import { Importer, type ImportState } from "./transcripts/importer.ts";
import { findPastSessions } from "./transcripts/past-sessions.ts";

export interface ImportOptions extends PipelineOptions {
  /** Default: each agent's own home. */
  readonly homes?: AgentHomes;
  /** Keeps the sessions that were active at or after this time. */
  readonly since?: Date | string | number;
  /** Keeps the sessions that began in this directory or below it. */
  readonly project?: string;
  /** Leaves recently active sessions open, and returns a snapshot from which a later import sends only what is new. */
  readonly resumable?: boolean;
  /** Stops after the session in hand. */
  readonly signal?: AbortSignal;
  readonly onProgress?: (progress: { readonly bytes: number; readonly totalBytes: number }) => void;
}

export interface ImportResult {
  /** How many sessions the homes hold that pass the filters. */
  readonly found: number;
  readonly stats: Stats;
  /** Pass it as `restore`. Present with `resumable`. */
  readonly snapshot?: Snapshot;
}

const IMPORT_OPTIONS = {
  ...PIPELINE_OPTIONS,
  homes: z.partialRecord(z.enum(AGENT_NAMES), z.string().min(1)).optional(),
  since: z.custom((value) => parseTime(value) !== undefined, "Expected a time").optional(),
  project: z.string().min(1).optional(),
  resumable: z.boolean().optional(),
  signal: z.instanceof(AbortSignal).optional(),
  onProgress: z.function().optional(),
};

/**
 * Traces past sessions from the agents' own files, with no hooks, and then shuts the exporters down.
 *
 * @example
 * await importSessions({ exporters: [atofExporter({ path: "past.atof.jsonl" })], since: new Date("2027-01-01") });
 */
export async function importSessions(options: ImportOptions): Promise<ImportResult> {
  checkOptions(IMPORT_OPTIONS, options);
  const { homes = agentHomes(), project, resumable, restore, signal, onProgress } = options;
  const pipeline = new Pipeline(options);
  const sessions = findPastSessions(
    openHomes(homes),
    { since: parseTime(options.since), project },
    pipeline.report,
  );
  const totalBytes = sessions.reduce((sum, session) => sum + session.bytes, 0);
  let bytes = 0;
  const importer = new Importer(pipeline, {
    openAfter: resumable ? Date.now() * 1000 - SILENCE.idleSession : undefined,
    restore: restore?.imported as ImportState | undefined,
    onProgress(more): void {
      bytes += more;
      onProgress?.({ bytes, totalBytes });
    },
  });
  for (const session of sessions) {
    if (signal?.aborted) break;
    await importer.import(session);
    // Files are read synchronously, so signals and timers get their turn here.
    await new Promise(setImmediate);
  }
  await pipeline.exporters.call("shutdown");
  const snapshot = resumable ? { ...pipeline.snapshot(), imported: importer.snapshot() } : undefined;
  return { found: sessions.length, stats: pipeline.stats(), snapshot };
}
