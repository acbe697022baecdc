import { createReadStream, existsSync, realpathSync, renameSync, rmSync, statSync } from "node:fs";
import { format, parse, resolve } from "node:path";
import { text } from "node:stream/consumers";
import type { Exporter } from "../exporters/exporter.ts";
import { SIGNATURE } from "../exporters/page/frame.ts";
import { htmlExporter } from "../exporters/page/html.ts";
import { EXIT, Failure } from "./exit.ts";
import { claimFile, type OutputFile } from "./output-file.ts";
import type { OutputFlags } from "./output-flags.ts";
import type { OutputContext } from "./outputs.ts";

/** `--html`. A batch command with no `--state` replaces an earlier page without asking, but no other file. */
export async function openPage(
  target: string,
  flags: OutputFlags,
  { mode, inputs = [], carried }: OutputContext,
): Promise<[Exporter, OutputFile?]> {
  if (target === "-" || (flags.atof !== undefined && resolve(flags.atof) === resolve(target))) {
    throw new Failure("--html needs a file of its own", EXIT.unusable);
  }
  const content = flags.content === true;
  const isForeign = await holdsOtherData(target);
  if (mode === "live") {
    if (isForeign) throw new Failure(`${target} is not a trace page; choose another file`, EXIT.unusable);
    return [livePage(target, content)];
  }
  const earlier = statSync(target, { throwIfNoEntry: false });
  // With `--state`, the new page lacks the sessions of the earlier one.
  const keepsEarlier = carried && earlier?.size && !flags.overwrite;
  const file = claimFile(target, flags.overwrite || !isForeign, inputs);
  const page = watchedPage(file.path, content);
  function settle(complete: boolean): void {
    if (!complete && page.isEmpty() && !earlier) rmSync(target, { force: true });
    if (keepsEarlier && page.isEmpty()) return file.settle(false);
    if (keepsEarlier && complete && existsSync(target)) moveAside(realpathSync(target));
    file.settle(complete);
  }
  return [page, { path: file.path, settle }];
}

function watchedPage(path: string, content: boolean): Required<Exporter> & { isEmpty(): boolean } {
  const page = htmlExporter({ path, content });
  let isEmpty = true;
  return {
    ...page,
    export(event): void {
      isEmpty = false;
      page.export(event);
    },
    isEmpty: () => isEmpty,
  };
}

/** Nothing can make an earlier run's page again, so it moves aside just before this one takes its name. */
function livePage(target: string, content: boolean): Exporter {
  const page = watchedPage(target, content);
  return {
    ...page,
    async shutdown(): Promise<void> {
      await page.flush();
      if (statSync(target, { throwIfNoEntry: false })?.size) {
        if (page.isEmpty()) return;
        moveAside(realpathSync(target));
      }
      await page.shutdown();
    },
  };
}

/** `trace.html` becomes `trace.1.html`, or takes the next number that is free. */
function moveAside(path: string): void {
  const { dir, name, ext } = parse(path);
  for (let number = 1; ; number++) {
    const aside = format({ dir, name: `${name}.${number}`, ext });
    if (!existsSync(aside)) return renameSync(path, aside);
  }
}

async function holdsOtherData(path: string): Promise<boolean> {
  if (!statSync(path, { throwIfNoEntry: false })?.isFile()) return false;
  const start = await text(createReadStream(path, { end: SIGNATURE.length - 1 }));
  return start !== "" && start !== SIGNATURE;
}
