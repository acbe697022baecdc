import { fstatSync, statSync } from "node:fs";
import { resolve } from "node:path";
import { atofExporter } from "../exporters/atof.ts";
import type { OpenOutput, OutputContext, OutputSettings } from "./output.ts";
import { claimFile, extendFile, refuseInput } from "./output-file.ts";

/** `--atof`. With `--state`, the file of the last run grows. Any other that is not empty needs `--overwrite`. */
export function openAtof(
  target: string,
  { overwrite }: OutputSettings,
  { inputs = [], carried, stdout = process.stdout }: OutputContext,
): OpenOutput {
  if (target === "-") {
    refuseInput("standard output", fstatSync(1), inputs);
    return [atofExporter({ stream: stdout })];
  }
  const isNew = !statSync(target, { throwIfNoEntry: false })?.size;
  const goesOn = carried && (isNew || (carried.atof === resolve(target) && !overwrite));
  const file = goesOn ? extendFile(target, inputs) : claimFile(target, overwrite, inputs);
  return [atofExporter({ path: file.path }), file];
}
