import { z } from "zod";
import { parseTime } from "./core/time.ts";
import type { Normalizer } from "./normalizer.ts";
import { checkOptions, PIPELINE_OPTIONS, type PipelineOptions } from "./pipeline/options.ts";
import { Pipeline, type Stats } from "./pipeline/pipeline.ts";
import type { Snapshot } from "./scopes/index.ts";
import { SILENCE } from "./scopes/index.ts";
import { HOMES_OPTION, openHomes } from "./transcripts/formats.ts";
import { findGivenSessions } from "./transcripts/given-files.ts";
import { type AgentHomes, agentHomes } from "./transcripts/homes.ts";
import { applyPortion } from "./transcripts/importer.ts";
import {
  type ImportState,
  type PastPlan,
  type Portion,
  readPastSessions,
} from "./transcripts/past-reader.ts";
import { findPastSessions, type PastSession, passes } from "./transcripts/past-sessions.ts";

export interface ImportOptions extends PipelineOptions {
  /** Default: each agent's own home. */
  readonly homes?: AgentHomes;
  /** Session files to read in place of the homes. Each one's agent is told by its shape, and its subagents' files are read too. */
  readonly files?: readonly string[];
  /** Keeps the sessions that were active at or after this time. */
  readonly since?: Date | string | number;
  /** Keeps the sessions that began in this directory or below it. */
  readonly project?: string;
  /** Leaves recently active sessions open, and returns a snapshot from which a later import sends only what is new. */
  readonly resumable?: boolean;
}

export interface ImportResult {
  readonly stats: Stats;
  /** Pass it as `restore`. Present with `resumable`. */
  readonly snapshot?: Snapshot;
}

/** An import whose caller has the sessions read, and passes on each portion. */
export interface Import extends Pick<Normalizer, "ready" | "shutdown" | "stats" | "snapshot"> {
  /** Those that pass the filters, oldest first. */
  readonly sessions: readonly PastSession[];
  readonly unfiltered: number;
  /** All sessions, before the filters. */
  readonly found: readonly PastSession[];
  /** What to give `readPastSessions`. */
  readonly plan: PastPlan;
  apply(portion: Portion): Promise<void>;
}

const IMPORT_OPTIONS = {
  ...PIPELINE_OPTIONS,
  homes: HOMES_OPTION.optional(),
  files: z.array(z.string().min(1)).optional(),
  since: z.custom((value) => parseTime(value) !== undefined, "Expected a time").optional(),
  project: z.string().min(1).optional(),
  resumable: z.boolean().optional(),
};

export function createImport(options: ImportOptions): Import {
  checkOptions(IMPORT_OPTIONS, options);
  const { files, project, resumable, restore } = options;
  const pipeline = new Pipeline(options);
  const given = files && findGivenSessions(files, pipeline.report);
  const homes = given?.homes ?? options.homes ?? agentHomes();
  const found = given?.sessions ?? findPastSessions(openHomes(homes), pipeline.report);
  const since = parseTime(options.since);
  const openAfter = resumable ? Date.now() * 1000 - SILENCE.idleSession : undefined;
  const sessions = found.filter((session) => passes(session, { since, project }));
  let imported = restore?.imported as ImportState | undefined;
  return {
    sessions,
    unfiltered: found.length,
    found,
    plan: {
      homes,
      sessions,
      content: options.content,
      mask: options.mask,
      firstWithContent: 0,
      keepsState: resumable === true,
      openAfter,
      earlier: imported,
    },
    async apply(portion): Promise<void> {
      applyPortion(pipeline, portion);
      imported = portion.state ?? imported;
      // Files are read synchronously, so exporters, signals and timers get their turn here.
      await new Promise(setImmediate);
      await pipeline.exporters.call("ready");
    },
    ready: () => pipeline.exporters.call("ready"),
    shutdown({ keepOpen = resumable } = {}): Promise<void> {
      if (!keepOpen) pipeline.engine.closeAll("shutdown");
      return pipeline.exporters.call("shutdown");
    },
    stats: () => pipeline.stats(),
    snapshot: () => ({ ...pipeline.snapshot(), imported }),
  };
}

/**
 * Traces past sessions from the agents' own files, with no hooks, and then shuts the exporters down.
 *
 * @example
 * await importSessions({ exporters: [atofExporter({ path: "past.atof.jsonl" })], since: new Date("2027-01-01") });
 */
export async function importSessions(options: ImportOptions): Promise<ImportResult> {
  const job = createImport(options);
  for (const portion of readPastSessions(job.plan)) await job.apply(portion);
  await job.shutdown();
  return { stats: job.stats(), snapshot: options.resumable ? job.snapshot() : undefined };
}
