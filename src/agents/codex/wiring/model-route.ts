/** Codex takes its endpoint from its provider's settings. Arguments are public, so the token is in a variable. */

import { join } from "node:path";
import type { Launch, ModelRouter } from "../../../core/agent/wiring.ts";
import { isObject, parseJson } from "../../../core/json.ts";
import { PROJECT_VARIABLE, packProject } from "../../../gateway/proxy/project-header.ts";
import { PROVIDERS } from "../../../gateway/proxy/providers.ts";
import { Refusal, readText } from "../../../wiring/files/changes.ts";
import { type KeyPath, valueAt } from "../../../wiring/files/edits.ts";
import { inlineToml, readToml } from "../../../wiring/files/toml-text.ts";
import type { Link } from "../../../wiring/link.ts";
import { optionsIn } from "../../../wiring/shell.ts";
import { CONFIG } from "./settings.ts";

const TOKEN_VARIABLE = "TURNSCOPE_PROXY_TOKEN";
/** The project that Codex's commands see, which must not be the one with the token. */
const TOOLS_PROJECT = ["shell_environment_policy", "set", PROJECT_VARIABLE];
const SYSTEM_CONFIG = "/etc/codex/config.toml";
const CHATGPT = "https://chatgpt.com/backend-api/codex";

/** These would win over ours, and could take our token to another host. */
const CHOOSES_PROVIDER =
  /^(?:-p|--profile|--oss|--local-provider)\b|^-p\w+$|^(?:-c=?|--config=)?\s*(?:model_provider|openai_base_url|profile)[^\s=]*\s*=/;

function usesChatGpt(home: string, env: NodeJS.ProcessEnv): boolean {
  const login = parseJson(readText(join(home, "auth.json")) ?? "");
  if (env.CODEX_API_KEY) return false;
  if (isObject(login))
    return login.auth_mode === undefined ? !login.OPENAI_API_KEY : login.auth_mode !== "apikey";
  throw new Refusal("cannot tell how Codex is logged in; name its endpoint with --openai-base-url");
}

const route: ModelRouter["route"] = (args, { home, env }) => {
  const chosen = optionsIn(args).find((arg) => CHOOSES_PROVIDER.test(arg));
  if (chosen) {
    throw new Refusal(
      `with the proxy, choose Codex's provider in ${CONFIG}, not with ${chosen.split("=")[0]}`,
    );
  }
  const layers = [join(home, CONFIG), SYSTEM_CONFIG].map((file) => readToml(readText(file) ?? "", file));
  const setting = (...path: KeyPath): string | undefined =>
    layers.map((layer) => valueAt(layer, path)).find((value) => typeof value === "string");
  const provider = setting("model_provider") ?? "openai";
  const isBuiltIn = provider === "openai";
  const baseUrl = isBuiltIn ? setting("openai_base_url") : setting("model_providers", provider, "base_url");
  if (!isBuiltIn && baseUrl === undefined)
    throw new Refusal(`Codex's provider ${provider} has no base_url to front`);

  return {
    // Only `--proxy` asks, and so `--openai-base-url` alone works with any login.
    get upstreams() {
      return { openai: baseUrl ?? (usesChatGpt(home, env) ? CHATGPT : PROVIDERS.openai) };
    },
    launch: (link) =>
      isBuiltIn
        ? throughBuiltIn(link, env[PROJECT_VARIABLE] ?? "", setting(...TOOLS_PROJECT))
        : throughTable(link, provider),
  };
};

const overriding = (...overrides: string[]): string[] => overrides.flatMap((override) => ["-c", override]);

function throughTable({ url, token }: Link, provider: string): Launch {
  const table = {
    base_url: url,
    supports_websockets: false,
    env_http_headers: { "x-turnscope-token": TOKEN_VARIABLE },
  };
  return {
    args: overriding(`model_providers=${inlineToml({ [provider]: table })}`),
    env: { [TOKEN_VARIABLE]: token },
  };
}

/** A thread resumes with the provider that it began with, so a stand-in under another name would strand it. */
function throughBuiltIn({ url, token }: Link, project: string, toolsProject = project): Launch {
  return {
    args: overriding(
      `openai_base_url=${inlineToml(url)}`,
      // Node 20 cannot read zstd.
      "features.enable_request_compression=false",
      `${TOOLS_PROJECT.join(".")}=${inlineToml(toolsProject)}`,
    ),
    env: token === undefined ? {} : { [PROJECT_VARIABLE]: packProject(token, project) },
  };
}

export const modelRoute: ModelRouter = { route, needs: "openai" };
