/** Claude Code takes its endpoint from a variable, which its settings can override. */

import { join, resolve } from "node:path";
import type { ModelRouter } from "../../../core/agent/wiring.ts";
import { isObject } from "../../../core/json.ts";
import { PROVIDERS } from "../../../gateway/proxy/providers.ts";
import { Refusal, readText } from "../../../wiring/files/changes.ts";
import { readJson } from "../../../wiring/files/json-text.ts";
import { proxyUrl } from "../../../wiring/link.ts";
import { optionsIn } from "../../../wiring/shell.ts";

const BASE_URL = "ANTHROPIC_BASE_URL";
const CLOUDS = ["CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY"];
const SETTINGS_FILE = "proxy-settings.json";

function variablesIn(file: string): Record<string, unknown> {
  const { env } = readJson(readText(file) ?? "", file);
  return isObject(env) ? env : {};
}

const route: ModelRouter["route"] = (args, { home, env }) => {
  const userFile = resolve(home, "settings.json");
  const settings = variablesIn(userFile);
  const variables = { ...env, ...settings };
  const cloud = CLOUDS.find((name) => /^(?:1|true|yes|on)$/i.test(String(variables[name])));
  if (cloud) throw new Refusal(`the proxy cannot front the provider that ${cloud} selects`);
  // A project may not be trusted, so what it says is not taken for the upstream.
  for (const file of ["settings.json", "settings.local.json"].map((name) => resolve(".claude", name))) {
    const name = [BASE_URL, ...CLOUDS].find((each) => file !== userFile && each in variablesIn(file));
    if (name) throw new Refusal(`${file} sets ${name}, which would bypass the proxy`);
  }
  const isOverridden = BASE_URL in settings;
  if (isOverridden && optionsIn(args).some((arg) => /^--settings(?:=|$)/.test(arg))) {
    throw new Refusal(`${userFile} sets ${BASE_URL}, and with your --settings the proxy cannot replace it`);
  }

  return {
    upstreams: { anthropic: String(variables[BASE_URL] || PROVIDERS.anthropic) },
    launch(link, folder) {
      // The hints name each request's prompt and purpose.
      const ours = { [BASE_URL]: proxyUrl(link), CLAUDE_CODE_GATEWAY_HINT_HEADERS: "1" };
      if (!isOverridden) return { args: [], env: ours };
      const files = { [SETTINGS_FILE]: JSON.stringify({ env: ours }) };
      return { args: [`--settings=${join(folder, SETTINGS_FILE)}`], env: ours, files };
    },
  };
};

export const modelRoute: ModelRouter = { route, needs: "anthropic" };
