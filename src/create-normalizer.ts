import { builtInAgents } from "./agents/registry.ts";
import { withOwn } from "./core/agent/agent.ts";
import { NORMALIZER_OPTIONS, type Normalizer, type NormalizerOptions, normalizerOf } from "./normalizer.ts";
import { checkOptions } from "./pipeline/options.ts";
import { Pipeline } from "./pipeline/pipeline.ts";

/**
 * Takes hook payloads as they come, and gives scope events to the exporters.
 *
 * @example
 * const normalizer = createNormalizer({ exporters: [atofExporter({ path: "trace.atof.jsonl" })] });
 * normalizer.ingest(agentName, payload);
 * await normalizer.shutdown();
 */
export function createNormalizer(options: NormalizerOptions): Normalizer {
  checkOptions(NORMALIZER_OPTIONS, options);
  const agents = withOwn(builtInAgents, options.agents);
  const { accept: _, ...normalizer } = normalizerOf(new Pipeline({ ...options, agents }), options);
  return normalizer;
}
