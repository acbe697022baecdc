import { fstatSync } from "node:fs";
import { messageOf } from "../core/diagnostics.ts";
import { InputError } from "../core/input-error.ts";
import type { Exporter } from "../exporters/exporter.ts";
import { wholeSessions } from "../exporters/whole-sessions.ts";
import type { PipelineOptions } from "../pipeline/options.ts";
import { savedPrices } from "../pricing/saved.ts";
import type { OpenOutput, OutputContext, OutputSettings } from "./output.ts";
import { type OutputFile, refuseInput } from "./output-file.ts";
import { chosenOutputs, hasOutput } from "./table.ts";

export interface Outputs {
  /** To spread into `createNormalizer`'s options. */
  readonly options: Pick<
    PipelineOptions,
    "exporters" | "content" | "mask" | "attributes" | "prices" | "publishedPrices"
  >;
  /** Present if trees are printed. A command may hide some sessions' trees. */
  readonly tree?: { shown: boolean };
  /** True when every output is a file or pipe that has failed, so that further work is in vain. */
  allBroken(): boolean;
  /** Call it after shutdown. An earlier file is replaced only by the whole result of complete work. Gives hints. */
  settle(complete: boolean): string[];
}

/** Turns the output flags into exporters, loading only those that are asked for. A bad flag throws `InputError`. */
export async function openOutputs(flags: OutputSettings, context: OutputContext): Promise<Outputs> {
  const exporters: Exporter[] = [];
  const broken = new Set<Exporter>();
  const files = new Map<Exporter, OutputFile>();
  const prices =
    flags.prices === undefined ? undefined : (await import("../pricing/file.ts")).readPrices(flags.prices);

  function addLocal([exporter, file]: OpenOutput): void {
    if (file) files.set(exporter, file);
    exporters.push({
      ...exporter,
      open: (report) =>
        exporter.open?.((diagnostic) => {
          if (diagnostic.code.startsWith("export_")) broken.add(exporter);
          report(diagnostic);
        }),
    });
  }

  // Remote ones come first because they open nothing, and so a bad URL leaves no file behind.
  for (const [output, target] of chosenOutputs(flags).reverse()) {
    const opened = await output.open(target, flags, context).catch((error: unknown) => {
      throw error instanceof InputError ? error : new Error(`cannot write ${target}: ${messageOf(error)}`);
    });
    if (output.isRemote) exporters.push(opened[0]);
    else addLocal(opened);
  }
  const tree = context.mode === "batch" && !flags.json && !hasOutput(flags) ? { shown: true } : undefined;
  if (tree) addLocal(await openTree(tree, context));

  return {
    options: {
      exporters,
      content: flags.content,
      mask: { patterns: flags.mask },
      attributes: flags.attr,
      prices,
      publishedPrices: savedPrices(flags.state),
    },
    tree,
    allBroken: () => broken.size > 0 && broken.size === exporters.length,
    settle: (complete) =>
      [...files].flatMap(([exporter, file]) => file.settle(complete && !broken.has(exporter)) ?? []),
  };
}

async function openTree(
  tree: { shown: boolean },
  { inputs = [], carried, stdout = process.stdout }: OutputContext,
): Promise<OpenOutput> {
  refuseInput("standard output", fstatSync(1), inputs);
  const { treeExporter } = await import("../exporters/tree.ts");
  const printer = treeExporter({
    stream: stdout,
    colour: process.stdout.isTTY === true && process.stdout.hasColors(),
  });
  const exporter: Exporter = {
    ...printer,
    export: (event) => (tree.shown ? printer.export(event) : undefined),
  };
  return [carried ? wholeSessions(exporter, carried.waiting.tree) : exporter];
}
