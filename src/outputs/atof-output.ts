import { fstatSync, statSync } from "node:fs";
import { resolve } from "node:path";
import { atofExporter } from "../exporters/atof.ts";
import { syncFile } from "../state/private-file.ts";
import type { OpenOutput, OutputSettings, RowContext } from "./output.ts";
import { claimFile, refuseInput, refuseLoss } from "./output-file.ts";

/** `--atof`. With `--state`, the files of earlier runs grow. Any other that is not empty needs `--overwrite`. */
export function openAtof(
  target: string,
  { overwrite }: OutputSettings,
  { inputs = [], carried, draft, stdout = process.stdout }: RowContext,
): OpenOutput {
  if (target === "-") {
    refuseInput("standard output", fstatSync(1), inputs);
    return [atofExporter({ stream: stdout })];
  }
  const existing = statSync(target, { throwIfNoEntry: false });
  if (!draft || existing?.isFile() === false) {
    const file = claimFile(target, overwrite, inputs);
    return [atofExporter({ path: file.path }), file];
  }
  if (existing) refuseInput(target, existing, inputs);
  const grows =
    !existing?.size || (!overwrite && (carried?.atof === resolve(target) || draft.hasWritten(target)));
  if (!grows) refuseLoss(target, overwrite);
  const file = draft.begin(target, !grows);
  const exporter = atofExporter({ path: file.path });
  return [{ ...exporter, shutdown: () => exporter.shutdown().then(() => syncFile(file.path)) }, file];
}
