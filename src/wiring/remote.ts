/** What it takes to post to a gateway that someone else runs. */
import type { Link } from "../core/agent/wiring.ts";
import { InputError } from "../core/input-error.ts";
import { readIfPresent } from "../state/private-file.ts";
import { tokenPath } from "../state/token.ts";
import { isLoopback } from "./link.ts";

export function tokenFromEnvironment(): string | undefined {
  const token = process.env.TURNSCOPE_TOKEN?.trim() || undefined;
  if (token === undefined || /^[!-~]+$/.test(token)) return token;
  throw new InputError("TURNSCOPE_TOKEN must be printable ASCII without spaces");
}

/** The token of this machine's own gateway does not leave the machine. */
export function remoteToken(url: string, state: string): string | undefined {
  return tokenFromEnvironment() ?? (isLoopback(url) ? readIfPresent(tokenPath(state))?.trim() : undefined);
}

export function warningsAbout({ url, token }: Link): string[] {
  return [
    ...(token === undefined ? ["TURNSCOPE_TOKEN is not set, so hooks carry no token."] : []),
    ...(url.startsWith("http:") && !isLoopback(url) ? [`Hooks and the token go to ${url} unencrypted.`] : []),
  ];
}
