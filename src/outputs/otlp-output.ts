import { messageOf } from "../core/diagnostics.ts";
import { InputError } from "../core/input-error.ts";
import type { OtelOptions } from "../exporters/otel/exporter.ts";
import { collectorId } from "../exporters/otel/ids.ts";
import type { OpenOutput, OutputSettings, RowContext } from "./output.ts";

export function otlpOptionsOf(url: string, { content, tracePer }: OutputSettings): OtelOptions {
  return { url, content, tracePer, environmentHeaders: !environmentNamesOther(url) };
}

export function openOtlp(
  url: string,
  settings: OutputSettings,
  { onSettled }: RowContext,
): Promise<OpenOutput> {
  return import("../exporters/otel/exporter.ts")
    .then(({ otelExporter }) => [otelExporter({ ...otlpOptionsOf(url, settings), onSettled })] as const)
    .catch(refuse);
}

export function collectorAt(url: string, settings: OutputSettings): Promise<string> {
  return import("../exporters/otel/settings.ts")
    .then(({ endpointOf }) => collectorId(endpointOf(otlpOptionsOf(url, settings)).url))
    .catch(refuse);
}

function refuse(error: unknown): never {
  throw new InputError(`--otlp: ${messageOf(error)}`);
}

/** Headers that stand beside another endpoint in the environment hold that endpoint's key. */
function environmentNamesOther(url: string): boolean {
  const named = process.env.OTEL_EXPORTER_OTLP_TRACES_ENDPOINT || process.env.OTEL_EXPORTER_OTLP_ENDPOINT;
  if (!named) return false;
  return !URL.canParse(named) || !URL.canParse(url) || new URL(named).origin !== new URL(url).origin;
}
