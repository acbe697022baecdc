/** `run --proxy`: which upstreams the private gateway fronts, and how the agent is sent through it. */

import { routeClaudeCode } from "../agents/claude-code/wiring/model-route.ts";
import { routeCodex } from "../agents/codex/wiring/model-route.ts";
import { type Upstreams, upstreamsSchema } from "../gateway/proxy/upstreams.ts";
import { Refusal } from "../wiring/files/changes.ts";
import { type Link, REDIRECT_VARIABLE } from "../wiring/link.ts";
import type { Router } from "../wiring/model-route.ts";
import type { Files, Launch, LaunchContext, Wiring } from "../wiring/wiring.ts";
import { EXIT, Failure } from "./exit.ts";
import { type ProxyFlags, upstreamsOf } from "./flags/proxy.ts";

export interface RunProxy {
  readonly upstreams: Upstreams;
  through(launch: Launch, link: Link, folder: string): Launch & { readonly files?: Files };
}

/** The extension decides for each provider. */
const routePi: Router = (_, { env }) => {
  const mode = env[REDIRECT_VARIABLE] || "match";
  if (!/^(?:match|force|off)$/.test(mode)) {
    throw new Failure(`${REDIRECT_VARIABLE} must be match, force or off`, EXIT.unusable);
  }
  return { launch: () => ({ args: [], env: { [REDIRECT_VARIABLE]: mode } }) };
};

const ROUTERS: Record<Wiring["name"], { route: Router; needs?: keyof Upstreams }> = {
  pi: { route: routePi },
  codex: { route: routeCodex, needs: "openai" },
  "claude-code": { route: routeClaudeCode, needs: "anthropic" },
};

/** What a router refuses is the user's to change. */
function usable<Value>(read: () => Value): Value {
  try {
    return read();
  } catch (error) {
    throw error instanceof Refusal ? new Failure(error.message, EXIT.unusable) : error;
  }
}

/** All three agents would hand a request for loopback to `HTTP_PROXY`, unencrypted and with its keys. */
function loopbackExemption(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  const extended = (list: string | undefined): string =>
    list === "*" ? list : [list, "127.0.0.1"].filter(Boolean).join();
  return {
    NO_PROXY: extended(env.NO_PROXY || env.no_proxy),
    no_proxy: extended(env.no_proxy || env.NO_PROXY),
  };
}

/** `undefined` if the flags ask for no proxy. */
export function runProxy(
  { name }: Wiring,
  args: readonly string[],
  flags: ProxyFlags & { readonly gateway?: string },
  context: Pick<LaunchContext, "home" | "env">,
): RunProxy | undefined {
  const named = upstreamsOf(flags, {});
  if (!named) return undefined;
  if (flags.gateway !== undefined)
    throw new Failure("the proxy needs a private gateway, not --gateway", EXIT.unusable);
  const { route, needs } = ROUTERS[name];
  const routed = usable(() => route(args, context));
  const upstreams =
    !flags.proxy || (needs && named[needs])
      ? named
      : (usable(() => upstreamsOf(flags, routed.upstreams)) ?? named);
  if (needs && !upstreams[needs])
    throw new Failure(`${name} needs --proxy or --${needs}-base-url`, EXIT.unusable);
  // It may be from the agent's settings, and is about to be printed.
  if (!upstreamsSchema.safeParse(upstreams).success) {
    throw new Failure(
      `the endpoint of ${name} must be an http or https URL without credentials or a query`,
      EXIT.unusable,
    );
  }
  return {
    upstreams,
    through(launch, link, folder) {
      const { args: first, env, files } = routed.launch(link, folder);
      const direct = loopbackExemption(context.env);
      return {
        ...launch,
        args: [...first, ...launch.args],
        env: { ...launch.env, ...direct, ...env },
        files,
      };
    },
  };
}
