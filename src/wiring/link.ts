/** How an agent reaches its gateway. The pi extension is bundled with this file, so it imports no package. */
import type { Attributes } from "../core/events.ts";
import { GRACE_SECONDS, MAX_TIMEOUT_MS, type OnFault } from "../policy/wire.ts";

export interface Link {
  /** Where the gateway is mounted, without a final slash. */
  readonly url: string;
  /** The Unix socket of a gateway that we start. With one, hooks go there and never to `url`. */
  readonly socket?: string;
  readonly token?: string;
  readonly attributes?: Attributes;
  /** Also label each session with the name of its git repository. */
  readonly repository?: boolean;
  /** Someone else runs the gateway, so nothing here can start it. */
  readonly shared?: boolean;
  /** The command that starts the gateway, and ends once it listens. */
  readonly start?: readonly string[];
  /** A private folder where hooks leave notes for later hooks. */
  readonly notes?: string;
  /** Set when a policy is in force: each tool call then waits for a verdict. */
  readonly gate?: GateSettings;
}

export interface GateSettings {
  readonly onFault: OnFault;
  readonly timeoutSeconds: number;
}

/** `timeoutMs` is the policy's own deadline. */
export function gateSettings(onFault: OnFault = "block", timeoutMs = MAX_TIMEOUT_MS): GateSettings {
  return { onFault, timeoutSeconds: Math.ceil(timeoutMs / 1000) + GRACE_SECONDS };
}

export const LINK_FILE = "link.json";
export const HOOK_SCRIPT = "hook.sh";
export const REPOSITORY_ATTRIBUTE = "vcs.repository.name";
/** How long a hook waits for the gateway's answer. */
export const POST_TIMEOUT_SECONDS = 2;

/** For a gateway that has no port. Its URL only names it, and no HTTP client would take it. */
export function socketAddress(socket: string): Pick<Link, "url" | "socket"> {
  return { url: `unix:${socket}`, socket };
}

/** What a route is added to. */
export function baseUrl({ url, socket }: Link): string {
  return socket === undefined ? url : "http://localhost";
}

/** An install that 0.1.0 made, whose hooks go to whichever program has its loopback port. */
export function isOnPort({ start, socket }: Link): boolean {
  return start !== undefined && socket === undefined;
}

/** Holds `match`, `force` or `off`: when pi's extension sends a provider's requests to the proxy. */
export const REDIRECT_VARIABLE = "TURNSCOPE_PI_REDIRECT";

/** A base URL for model requests. Unlike a header, a token in it cannot reach another host. */
export function proxyUrl({ url, token }: Link): string {
  return token === undefined ? url : `${url}/token/${encodeURIComponent(token)}`;
}

export function isLoopback(url: string): boolean {
  return /^(?:localhost|127(?:\.\d+){3}|\[::1\])$/.test(new URL(url).hostname);
}

/** JSON that fits in a header. */
export function attributesHeader(attributes: Attributes = {}): string {
  return JSON.stringify(attributes).replace(
    /[^ -~]/g,
    (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}

export function headersOf({ token, attributes }: Link): Record<string, string> {
  return {
    ...(token !== undefined && { "x-turnscope-token": token }),
    ...(attributes && { "x-turnscope-attributes": attributesHeader(attributes) }),
  };
}
