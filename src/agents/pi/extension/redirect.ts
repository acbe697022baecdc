/** Sends the current provider's requests through the gateway's proxy, where that changes nothing about them. */
import { isObject, parseJson } from "../../../core/json.ts";
import type { Upstreams } from "../../../gateway/proxy/upstreams.ts";
import { call } from "../../../wiring/client.ts";
import { type Link, POST_TIMEOUT_SECONDS, proxyUrl } from "../../../wiring/link.ts";
import type { ModelContext, ModelPi, PiModel } from "./api.ts";
import { SKIP_REASONS, type SkipCode, skipCode, upstreamOf } from "./redirect-decision.ts";
import type { Reporter } from "./reporter.ts";

/** Holds `match`, `force` or `off`: when a provider's requests are sent to the proxy. */
export const REDIRECT_VARIABLE = "TURNSCOPE_PI_REDIRECT";

/** Its handlers must come after those that make the reporter. Without the variable, pi is left alone. */
export function watchModels(pi: ModelPi, reporterOf: () => Reporter | null | undefined): void {
  const mode = process.env[REDIRECT_VARIABLE];
  if (!mode) return;

  for (const source of ["session_start", "model_select"]) {
    pi.on(source, async (event, context) => {
      const reporter = reporterOf();
      const model = (event.model as PiModel | undefined) ?? context.model;
      // The redirect outlives a reload.
      if (!reporter || !model || isRedirected(model, reporter.connection.link)) return;
      const { link } = reporter.connection;
      const upstreams = mode === "off" ? {} : await upstreamsAt(link);
      const catalog = catalogOf(model.provider, context);
      const code = skipCode(mode, { model, catalog, upstreams }) ?? redirect(pi, model, link, context);
      const outcome = code
        ? { outcome: "skip", code, reason: SKIP_REASONS[code] }
        : { outcome: "redirect", upstream: upstreamOf(model, upstreams) };
      const subject = { provider: model.provider, model_id: model.id, model_api: model.api };
      reporter.note("model_redirect", { source, mode, ...outcome, ...subject }, context);
    });
  }

  pi.on("before_provider_headers", ({ headers }, context) => {
    const reporter = reporterOf();
    if (!reporter || !context.model || !isRedirected(context.model, reporter.connection.link)) return;
    const { session_id, subagent_id } = reporter.placeOf(context);
    const ids = {
      "x-turnscope-session-id": session_id,
      ...(subagent_id && { "x-turnscope-subagent-id": subagent_id }),
    };
    Object.assign(headers as object, { "x-turnscope-agent": "pi", ...ids });
  });
}

const isRedirected = ({ baseUrl }: PiModel, link: Link): boolean => baseUrl === proxyUrl(link);

function catalogOf(provider: string, { modelRegistry }: ModelContext): PiModel[] {
  const others = ["image", "classifier"].flatMap((type) => modelRegistry.getModelsOfType?.(type) ?? []);
  return [...modelRegistry.getAll(), ...others].filter((model) => model.provider === provider);
}

function redirect(
  pi: ModelPi,
  { provider, id }: PiModel,
  link: Link,
  { modelRegistry }: ModelContext,
): SkipCode | undefined {
  // pi would drop such a provider for ours, and lets a model's own endpoint win over it.
  const defined = modelRegistry.getRegisteredProviderConfig(provider)?.models ?? [];
  const isFixed = defined.some((model) => model.id === id && model.baseUrl !== undefined);
  if (isFixed || modelRegistry.getRegisteredNativeProvider(provider)) return "provider-fixed";
  pi.registerProvider(provider, { baseUrl: proxyUrl(link) });
  return undefined;
}

/** A gateway that does not answer fronts nothing. */
async function upstreamsAt(link: Link): Promise<Upstreams> {
  const answer = await call(link, "/upstreams", { timeoutMs: POST_TIMEOUT_SECONDS * 1000 }).catch(() => {});
  const upstreams: unknown = parseJson(answer?.body ?? "");
  return isObject(upstreams) ? upstreams : {};
}
