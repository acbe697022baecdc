import { type Command, InvalidArgumentError, Option } from "commander";
import { parseTime } from "../../core/time.ts";
import { expandJournal } from "../../replay/journal-inputs.ts";
import type { Reading, ReplayPlan } from "../../replay/reader.ts";
import type { ReplayFlags } from "../../replay/work.ts";
import { AGENT_NAMES } from "../../transcripts/homes.ts";
import { addBatchFlags } from "../batch.ts";
import { EXIT, Failure } from "../exit.ts";
import { directoryAt, inputAt, readableTwice, sizeOf } from "../inputs.ts";
import { threadedReader } from "../read-ahead.ts";

export function define(command: Command): void {
  command
    .argument(
      "<logs...>",
      "hook logs, printed JSON streams or session files; a gateway's state directory; - for standard input",
    )
    .addOption(new Option("--agent <name>", "the agent of records that name none").choices(AGENT_NAMES))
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
  if (/^[+\-ZU]/i.test(offset) && parseTime(`2000-01-01T00:00:00${offset}`) !== undefined) return offset;
  throw new InvalidArgumentError("Write it as +01:00, -08:00 or Z.");
}

async function replay(paths: string[], flags: ReplayFlags): Promise<void> {
  if (paths.indexOf("-") !== paths.lastIndexOf("-")) {
    throw new Failure("standard input can be read only once", EXIT.unusable);
  }
  const inputs = paths
    .flatMap(expandJournal)
    .map(inputAt)
    .map((input) => (flags.shiftToNow ? readableTwice(input) : input));
  const folder = inputs.find(({ stats }) => stats.isDirectory());
  if (folder) {
    const advice = "name the files in it, or read an agent's home with `turnscope import --agent-home`";
    throw new Failure(`cannot read ${folder.name}: it is a folder with no journal; ${advice}`, EXIT.unusable);
  }
  // The thread opens the inputs by their paths, and starts up while this one loads the engine.
  const read = paths.includes("-") ? undefined : threadedReader<ReplayPlan, Reading>("logs", sizeOf(inputs));
  const { replayInputs } = await import("../../replay/work.ts");
  await replayInputs(inputs, flags, read);
}
