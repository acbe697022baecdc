/** `--proxy` and its upstreams, for `serve` and `run`. */
import type { Command } from "commander";
import { PROVIDERS } from "../../gateway/proxy/providers.ts";
import type { Upstreams } from "../../gateway/proxy/upstreams.ts";
import { judgesModels, type PolicyFile } from "../../policy/file/schema.ts";
import { toGatewayUrl } from "./wiring.ts";

export interface ProxyFlags {
  readonly proxy?: boolean;
  readonly anthropicBaseUrl?: string;
  readonly openaiBaseUrl?: string;
}

export function addProxyFlags(command: Command): Command {
  return command
    .option("--proxy", "pass model requests through the gateway, to time and judge them")
    .option("--anthropic-base-url <url>", "proxy Anthropic's API to this URL, which has no /v1", toGatewayUrl)
    .option("--openai-base-url <url>", "proxy OpenAI's APIs to this URL, which has its /v1", toGatewayUrl);
}

/** Only `--proxy` adds an upstream that the user did not name. `undefined` means that there is no proxy. */
export function upstreamsOf(flags: ProxyFlags, usual: Upstreams = PROVIDERS): Upstreams | undefined {
  const { proxy, anthropicBaseUrl: anthropic, openaiBaseUrl: openai } = flags;
  if (!proxy && !anthropic && !openai) return undefined;
  return { ...(proxy && usual), ...(anthropic && { anthropic }), ...(openai && { openai }) };
}

export function warnOfUnjudgedModels(rules: PolicyFile | undefined, upstreams: Upstreams | undefined): void {
  if (upstreams || !rules || !judgesModels(rules)) return;
  process.stderr.write(
    "warning: the policy's rules about models do nothing without the --proxy of run or serve\n",
  );
}
