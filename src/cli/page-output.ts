import { createReadStream, existsSync, rmSync, statSync } from "node:fs";
import { resolve } from "node:path";
import { text } from "node:stream/consumers";
import type { Exporter } from "../exporters/exporter.ts";
import { SIGNATURE } from "../exporters/page/frame.ts";
import { htmlExporter } from "../exporters/page/html.ts";
import { EXIT, Failure } from "./exit.ts";
import type { NamedInput } from "./inputs.ts";
import { claimFile, type OutputFile } from "./output-file.ts";
import type { OutputFlags, OutputMode } from "./output-flags.ts";

/** `--html`. An earlier page is replaced without asking, as it can be made again. Any other file is not. */
export async function openPage(
  target: string,
  flags: OutputFlags,
  { mode, inputs }: { mode: OutputMode; inputs: readonly NamedInput[] },
): Promise<[Exporter, OutputFile?]> {
  if (target === "-" || (flags.atof !== undefined && resolve(flags.atof) === resolve(target))) {
    throw new Failure("--html needs a file of its own", EXIT.unusable);
  }
  const content = flags.content === true;
  const isForeign = await holdsOtherData(target);
  if (mode === "live") {
    if (isForeign) throw new Failure(`${target} is not a trace page; choose another file`, EXIT.unusable);
    return [htmlExporter({ path: target, content })];
  }
  const existed = existsSync(target);
  const file = claimFile(target, flags.overwrite || !isForeign, inputs);
  const page = htmlExporter({ path: file.path, content });
  let isEmpty = true;
  const watched: Exporter = {
    ...page,
    export(event): void {
      isEmpty = false;
      page.export(event);
    },
  };
  function settle(complete: boolean): void {
    if (!complete && isEmpty && !existed) rmSync(target, { force: true });
    file.settle(complete);
  }
  return [watched, { path: file.path, settle }];
}

async function holdsOtherData(path: string): Promise<boolean> {
  if (!statSync(path, { throwIfNoEntry: false })?.isFile()) return false;
  const start = await text(createReadStream(path, { end: SIGNATURE.length - 1 }));
  return start !== "" && start !== SIGNATURE;
}
