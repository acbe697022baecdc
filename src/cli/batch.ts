import { messageOf } from "../core/diagnostics.ts";
import { type Normalizer, normalizerOf } from "../normalizer.ts";
import { Pipeline } from "../pipeline/pipeline.ts";
import { EXIT, exit, exitCodeOf, Failure } from "./exit.ts";
import type { NamedInput } from "./inputs.ts";
import { watchSignals } from "./interruption.ts";
import type { OutputFlags } from "./output-flags.ts";
import { openOutputs } from "./outputs.ts";
import { Progress } from "./progress.ts";
import { Summary } from "./summary.ts";
import { counted } from "./terminal.ts";

export interface BatchOptions {
  readonly flags: OutputFlags;
  readonly inputs: readonly NamedInput[];
  readonly idSalt?: string;
  /** The message for work that made no scope. */
  whyEmpty(batch: Batch): string;
}

export interface Batch {
  readonly normalizer: Normalizer;
  /** The one behind the normalizer, for entries that are no hooks. */
  readonly pipeline: Pipeline;
  readonly summary: Summary;
  readonly progress: Progress;
  /** Where the record being ingested came from, for the normalizer's diagnostics. */
  place?: { readonly input: string; readonly line: number };
  /** Waits until the outputs have room. After `false`, nothing more may be ingested. */
  mayContinue(): Promise<boolean>;
}

/** Runs a command that feeds a normalizer and ends: outputs, progress, signals, the summary and the exit code. */
export async function runBatch(options: BatchOptions, work: (batch: Batch) => Promise<void>): Promise<never> {
  const { flags, inputs, idSalt } = options;
  const signals = watchSignals();
  const summary = new Summary(flags);
  let pipeline: Pipeline | undefined;
  const progress = new Progress(!flags.quiet && !flags.json, () =>
    counted(pipeline?.stats().hooks ?? 0, "hook"),
  );
  const outputs = await openOutputs(flags, { mode: "batch", inputs, stdout: progress.stdout() });
  try {
    pipeline = new Pipeline({
      ...outputs.options,
      exporters: [...outputs.options.exporters, summary.exporter],
      idSalt,
      onDiagnostic: (diagnostic) =>
        summary.add({ ...diagnostic, input: batch.place?.input, line: batch.place?.line }),
    });
  } catch (error) {
    outputs.settle(false);
    throw new Failure(messageOf(error), EXIT.unusable);
  }
  const normalizer = normalizerOf(pipeline, { timers: false });
  const batch: Batch = {
    normalizer,
    pipeline,
    summary,
    progress,
    async mayContinue(): Promise<boolean> {
      await batch.normalizer.ready();
      return !signals.failure() && !outputs.allBroken();
    },
  };

  let failure = await signals.cutShort(work(batch)).catch((error: unknown) => error);
  // Open scopes are closed even after a failure, so that what was written is a whole trace.
  await signals.withGrace(normalizer.shutdown());
  progress.stop();

  const stats = normalizer.stats();
  failure ??= signals.failure();
  if (!stats.scopes.session) failure ??= new Failure(options.whyEmpty(batch), EXIT.unusable);
  outputs.settle(failure === undefined);
  const lost = summary.exportFailure();
  if (lost) failure ??= new Failure(lost, EXIT.failed);
  process.stderr.write(summary.render(stats, failure === undefined ? undefined : messageOf(failure)));
  return exit(failure === undefined ? 0 : exitCodeOf(failure));
}
