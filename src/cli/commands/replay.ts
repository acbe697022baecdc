import { type Command, InvalidArgumentError, Option } from "commander";
import { builtInAgents } from "../../agents/registry.ts";
import type { Micros } from "../../core/events.ts";
import { InputError } from "../../core/input-error.ts";
import { sizeOf } from "../../logs/input.ts";
import { isUtcOffset } from "../../logs/log-reader.ts";
import { inputsAt } from "../../replay/inputs.ts";
import type { Reading, ReplayPlan } from "../../replay/plan.ts";
import { isTraceFile } from "../../replay/trace-files.ts";
import { createReplay, type ReplayOptions } from "../../replay-logs.ts";
import { addBatchFlags, type BatchFlags, runBatch } from "../batch.ts";
import { directoryAt, inputAt } from "../inputs.ts";
import { threadedReader } from "../tuning/read-ahead.ts";
import { counted } from "../ui/terminal.ts";

interface ReplayFlags extends BatchFlags, Pick<ReplayOptions, "agent" | "utcOffset" | "shiftToNow"> {
  readonly agentHome?: string;
}

/** How far back Jaeger's search looks by default. */
const LOOKBACK: Micros = 3600e6;
const TOO_OLD = "These traces are over an hour old: widen the search's lookback, or use --shift-to-now.";

export function define(command: Command): void {
  const names = builtInAgents.map(({ name }) => name);
  command
    .argument(
      "<logs...>",
      "hook logs, printed JSON streams, session files or ATOF; a state directory or a folder of ATOF; - for standard input",
    )
    .addOption(new Option("--agent <name>", "the agent of records that name none").choices(names))
    .option("--agent-home <dir>", "add model calls and true outcomes from the transcripts there", directoryAt)
    .option("--utc-offset <offset>", "the zone of times that name none, such as +01:00", checkOffset)
    .addOption(
      new Option("--shift-to-now", "move all times so that the logs end now, under new ids").conflicts(
        "state",
      ),
    );
  addBatchFlags(command).action(replay);
}

function checkOffset(offset: string): string {
  if (isUtcOffset(offset)) return offset;
  throw new InvalidArgumentError("Write it as +01:00, -08:00 or Z.");
}

async function replay(paths: string[], flags: ReplayFlags): Promise<void> {
  if (paths.indexOf("-") !== paths.lastIndexOf("-"))
    throw new InputError("standard input can be read only once");
  const { agent, agentHome: transcripts, utcOffset, shiftToNow } = flags;
  const keepsState = flags.state !== undefined;
  const settings = { agent, transcripts, utcOffset, shiftToNow, resumable: keepsState && !flags.close };
  const inputs = paths.flatMap((path) => (path === "-" ? inputAt(path) : inputsAt(path)));
  // The thread opens the inputs by their paths, and would only add to the work on ATOF.
  const read =
    paths.includes("-") || inputs.some(isTraceFile)
      ? undefined
      : threadedReader<ReplayPlan, Reading>("logs", sizeOf(inputs));

  await runBatch(
    {
      command: "replay",
      flags,
      inputs,
      create: (options) => createReplay(inputs, { ...options, ...settings }, keepsState),
      describeProgress: ({ hooks }) => counted(hooks, "hook"),
    },
    async ({ engine, progress, summary, mayContinue }) => {
      summary.tally = engine.tally;
      progress.expect(sizeOf(inputs) * (shiftToNow ? 2 : 1));
      await engine.run({ read, mayContinue, onBytes: (bytes) => progress.advance(bytes) });
      const isOld = (engine.lastTime() ?? 0) < Date.now() * 1000 - LOOKBACK;
      if (flags.otlp !== undefined && !shiftToNow && isOld) summary.hints.push(TOO_OLD);
    },
  );
}
