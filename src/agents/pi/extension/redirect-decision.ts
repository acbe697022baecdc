/** Whether a provider's requests may go to the gateway. pi moves all of a provider's models or none. */
import type { Upstreams } from "../../../gateway/proxy/upstreams.ts";
import type { PiModel } from "./api.ts";

const FAMILIES = new Map<string, keyof Upstreams>([
  ["anthropic-messages", "anthropic"],
  ["openai-responses", "openai"],
  ["openai-completions", "openai"],
  // pi 1.11 lists a classifier under its `openai` provider, which would otherwise never be redirected.
  ["openai-decisions", "openai"],
]);

export const SKIP_REASONS = {
  disabled: "Redirection is off.",
  "bad-mode": "The mode must be match, force or off.",
  "unserviceable-api": "The gateway does not proxy this model's API.",
  "unknown-upstream": "The gateway did not answer, or has no upstream for this model's API.",
  "upstream-mismatch": "The gateway fronts another endpoint than this model's.",
  "provider-mixed-endpoints": "The gateway does not front the endpoint of another of this provider's models.",
  "provider-fixed": "Another extension defines this provider in a way that cannot be redirected.",
} as const;
export type SkipCode = keyof typeof SKIP_REASONS;

export function upstreamOf({ api }: PiModel, upstreams: Upstreams): string | undefined {
  const family = FAMILIES.get(api);
  return family && upstreams[family];
}

/** The host's case, a default port and final slashes make no difference. */
function plain(url: string | undefined): string | undefined {
  return url !== undefined && URL.canParse(url) ? new URL(url).href.replace(/\/+$/, "") : undefined;
}

/** `catalog` holds every model of the provider. `undefined` means that it may be redirected. */
export function skipCode(
  mode: string,
  { model, catalog, upstreams }: { model: PiModel; catalog: readonly PiModel[]; upstreams: Upstreams },
): SkipCode | undefined {
  if (mode !== "match" && mode !== "force") return mode === "off" ? "disabled" : "bad-mode";
  if (!FAMILIES.has(model.api)) return "unserviceable-api";
  if (upstreamOf(model, upstreams) === undefined) return "unknown-upstream";
  if (mode === "force") return undefined;
  const isFronted = (each: PiModel): boolean => {
    const upstream = plain(upstreamOf(each, upstreams));
    return upstream !== undefined && upstream === plain(each.baseUrl);
  };
  if (!isFronted(model)) return "upstream-mismatch";
  return catalog.every(isFronted) ? undefined : "provider-mixed-endpoints";
}
