import { fstatSync, statSync } from "node:fs";
import { resolve } from "node:path";
import type { Carried } from "../cli/batch-state.ts";
import { EXIT, Failure } from "../cli/exit.ts";
import type { OutputFlags, OutputMode } from "../cli/flags/output.ts";
import type { NamedInput } from "../cli/inputs.ts";
import { maskAlso } from "../cli/ui/terminal.ts";
import { messageOf } from "../core/diagnostics.ts";
import type { SessionRef } from "../core/signals.ts";
import type { Exporter } from "../exporters/exporter.ts";
import type { OtelOptions } from "../exporters/otel.ts";
import { wholeSessions } from "../exporters/whole-sessions.ts";
import type { NormalizerOptions } from "../normalizer.ts";
import { savedPrices } from "../pricing/saved.ts";
import { claimFile, extendFile, type OutputFile, refuseInput } from "./output-file.ts";

export interface OutputContext {
  readonly mode: OutputMode;
  /** Files that must not be written to. */
  readonly inputs?: readonly NamedInput[];
  /** Stands in for standard output, for a command that shares the terminal with a progress line. */
  readonly stdout?: NodeJS.WritableStream;
  /** What an earlier run with the same `--state` left. */
  readonly carried?: Carried<unknown>;
  /** Set if the whole result comes from files, and so can be made again while they last. */
  readonly source?: { readonly command: string; found(): readonly SessionRef[] };
}

export interface Outputs {
  /** To spread into `createNormalizer`'s options. */
  readonly options: Pick<
    NormalizerOptions,
    "exporters" | "content" | "mask" | "attributes" | "prices" | "publishedPrices"
  >;
  /** Present if trees are printed. A command may hide some sessions' trees. */
  readonly tree?: { shown: boolean };
  /** True when every output is a file or pipe that has failed, so that further work is in vain. */
  allBroken(): boolean;
  /** Call it after shutdown. An earlier file is replaced only by the whole result of complete work. Gives hints. */
  settle(complete: boolean): string[];
}

/** Turns the output flags into exporters, loading only those that are asked for. A bad flag throws `Failure`. */
export async function openOutputs(flags: OutputFlags, context: OutputContext): Promise<Outputs> {
  const { mode, inputs = [], carried, stdout: stream = process.stdout } = context;
  const exporters: Exporter[] = [];
  const broken = new Set<Exporter>();
  const files = new Map<Exporter, OutputFile>();
  maskAlso(flags.mask ?? []);
  const prices =
    flags.prices === undefined ? undefined : (await import("../pricing/file.ts")).readPrices(flags.prices);
  const whole = (exporter: Exporter, view: "tree" | "page"): Exporter =>
    carried ? wholeSessions(exporter, carried.waiting[view]) : exporter;

  function addLocal(exporter: Exporter, file?: OutputFile): void {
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

  // It comes first because it opens nothing, and so a bad URL leaves no file behind.
  if (flags.otlp !== undefined) exporters.push(await otlpExporter(flags.otlp, flags));

  const wantsTree = mode === "batch" && !flags.json && (flags.atof ?? flags.otlp ?? flags.html) === undefined;
  if (wantsTree || flags.atof === "-") refuseInput("standard output", fstatSync(1), inputs);
  const tree = wantsTree ? { shown: true } : undefined;
  if (tree) {
    const { treeExporter } = await import("../exporters/tree.ts");
    const colour = process.stdout.isTTY === true && process.stdout.hasColors();
    const printer = treeExporter({ stream, colour });
    addLocal(
      whole({ ...printer, export: (event) => (tree.shown ? printer.export(event) : undefined) }, "tree"),
    );
  }

  if (flags.html !== undefined) {
    const { openPage } = await import("./page-output.ts");
    const [page, file] = await openPage(flags.html, flags, context).catch(cannotWrite(flags.html));
    addLocal(whole(page, "page"), file);
  }

  if (flags.atof !== undefined) {
    const { atofExporter } = await import("../exporters/atof.ts");
    try {
      const isClaimed = mode === "batch" && flags.atof !== "-";
      const isNew = !statSync(flags.atof, { throwIfNoEntry: false })?.size;
      const goesOn = carried && (isNew || (carried.atof === resolve(flags.atof) && !flags.overwrite));
      const claim = (path: string): OutputFile =>
        goesOn ? extendFile(path, inputs) : claimFile(path, flags.overwrite, inputs);
      const file = isClaimed ? claim(flags.atof) : undefined;
      addLocal(atofExporter(flags.atof === "-" ? { stream } : { path: file?.path ?? flags.atof }), file);
    } catch (error) {
      cannotWrite(flags.atof)(error);
    }
  }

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

function cannotWrite(path: string): (error: unknown) => never {
  return (error) => {
    throw error instanceof Failure
      ? error
      : new Failure(`cannot write ${path}: ${messageOf(error)}`, EXIT.failed);
  };
}

export function otlpOptionsOf(url: string, { content, tracePer }: OutputFlags): OtelOptions {
  return { url, content, tracePer, environmentHeaders: !environmentNamesOther(url) };
}

async function otlpExporter(url: string, flags: OutputFlags): Promise<Exporter> {
  const { otelExporter } = await import("../exporters/otel.ts");
  try {
    return otelExporter(otlpOptionsOf(url, flags));
  } catch (error) {
    throw new Failure(`--otlp: ${messageOf(error)}`, EXIT.unusable);
  }
}

/** Headers that stand beside another endpoint in the environment hold that endpoint's key. */
function environmentNamesOther(url: string): boolean {
  const named = process.env.OTEL_EXPORTER_OTLP_TRACES_ENDPOINT || process.env.OTEL_EXPORTER_OTLP_ENDPOINT;
  if (!named) return false;
  return !URL.canParse(named) || !URL.canParse(url) || new URL(named).origin !== new URL(url).origin;
}
