import type { Upstreams } from "../gateway/proxy/upstreams.ts";
import type { Link } from "./link.ts";
import type { Files, Launch, LaunchContext } from "./wiring.ts";

/** How one run's model requests are made to pass through the proxy. */
export interface ModelRoute {
  /** Where the agent would have sent them. Absent if that changes with the model. */
  readonly upstreams?: Upstreams;
  /** Its arguments go before the agent's own. Its files are private, by their path in our folder. */
  launch(link: Link, folder: string): Launch & { readonly files?: Files };
}

/** Throws a `Refusal` where the requests might go elsewhere than the user meant. */
export type Router = (args: readonly string[], context: Pick<LaunchContext, "home" | "env">) => ModelRoute;

/** The arguments up to `--`, after which comes only the prompt. */
export function optionsIn(args: readonly string[]): readonly string[] {
  return args.includes("--") ? args.slice(0, args.indexOf("--")) : args;
}
