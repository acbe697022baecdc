import type { Exporter } from "../../exporters/exporter.ts";
import type { Entry } from "../../pipeline/intake.ts";
import type { PipelineOptions } from "../../pipeline/options.ts";
import { Pipeline } from "../../pipeline/pipeline.ts";

/**
 * Gives `exporter` the events that are held back, as they would be written if everything closed now. It works on a
 * copy, so no trace changes. The content of `waiting` rows is not masked, so only figures may be kept.
 */
export function forecast(
  pipeline: Pipeline,
  waiting: readonly Entry[],
  { prices, publishedPrices }: Pick<PipelineOptions, "prices" | "publishedPrices">,
  exporter: Exporter,
): void {
  const restore = pipeline.snapshot();
  const copy = new Pipeline({ agents: [], exporters: [exporter], prices, publishedPrices, restore });
  for (const entry of waiting) copy.apply(entry);
  copy.engine.closeAll("shutdown");
}
