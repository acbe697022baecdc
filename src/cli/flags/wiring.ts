import { type Command, InvalidArgumentError } from "commander";
import { readIfPresent } from "../../state/private-file.ts";
import { tokenPath } from "../../state/token.ts";
import { isLoopback, type Link } from "../../wiring/link.ts";
import { EXIT, Failure } from "../exit.ts";
import { addOutputFlags, type OutputFlags } from "./output.ts";
import { addGateFlags, type PolicyFlags } from "./policy.ts";

/** What `run` and `install` have in common. */
export interface WiringFlags extends OutputFlags, PolicyFlags {
  readonly repository?: boolean;
  readonly state?: string;
  readonly dryRun?: boolean;
}

/** The flags that say what the gateway writes, and where. */
export const GATEWAY_FLAGS = ["atof", "otlp", "html", "content", "mask", "tracePer"] as const;

export function addWiringFlags(command: Command): Command {
  return addGateFlags(addOutputFlags(command, "live"))
    .option("--repository", "label each session with its git repository's name")
    .option("--gateway <url>", "post to this gateway, with the token in TURNSCOPE_TOKEN", toGatewayUrl)
    .option("--state <dir>", "where counters, journals and default traces are kept")
    .option("--dry-run", "show what would be done, and do nothing")
    .hook("preAction", refuseUnusedFlags);
}

export function toGatewayUrl(text: string): string {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password || url.search || url.hash) {
    throw new InvalidArgumentError("It must be an http or https URL without credentials or a query.");
  }
  return url.href.replace(/\/+$/, "");
}

export function givenGatewayFlags(command: Command): string[] {
  return GATEWAY_FLAGS.filter((name) => command.getOptionValueSource(name) === "cli");
}

/** To ignore `--no-content` or `--mask` would be a leak. */
function refuseUnusedFlags(command: Command): void {
  const { gateway, prices, policy, onFault } = command.opts<WiringFlags>();
  if (policy === false && onFault) throw new Failure("--on-fault cannot go with --no-policy", EXIT.unusable);
  if (gateway === undefined || (givenGatewayFlags(command).length === 0 && prices === undefined)) return;
  throw new Failure(
    "with --gateway, that gateway decides on outputs, content, masking and prices",
    EXIT.unusable,
  );
}

export function tokenFromEnvironment(): string | undefined {
  const token = process.env.TURNSCOPE_TOKEN?.trim() || undefined;
  if (token === undefined || /^[!-~]+$/.test(token)) return token;
  throw new Failure("TURNSCOPE_TOKEN must be printable ASCII without spaces", EXIT.unusable);
}

/** The token of this machine's own gateway does not leave the machine. */
export function remoteToken(url: string, state: string): string | undefined {
  return tokenFromEnvironment() ?? (isLoopback(url) ? readIfPresent(tokenPath(state))?.trim() : undefined);
}

export function labelsOf({ attr, repository }: WiringFlags): Pick<Link, "attributes" | "repository"> {
  return { attributes: attr, repository };
}

export function warningsAbout({ url, token }: Link): string[] {
  return [
    ...(token === undefined ? ["TURNSCOPE_TOKEN is not set, so hooks carry no token."] : []),
    ...(url.startsWith("http:") && !isLoopback(url) ? [`Hooks and the token go to ${url} unencrypted.`] : []),
  ];
}
