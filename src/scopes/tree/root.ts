import type { SessionStart } from "../../core/signals.ts";
import { beginningOf, CONTINUED, IMPLIED } from "./origins.ts";
import type { ScopeOf } from "./scope.ts";
import type { Step } from "./session.ts";
import { open } from "./shape.ts";

/** The session's scope. It opens on demand, so that a repeated hook cannot revive a closed session. */
export function rootOf(step: Step, start?: SessionStart): ScopeOf<"session"> {
  const { session } = step;
  if (session.root) return session.root;
  const life = session.lives++;
  const unreported = life === 0 ? IMPLIED : CONTINUED;
  session.ended = false;
  session.root = open(step, undefined, {
    role: "session",
    facts: { announced: start !== undefined, hadRun: false },
    // A resumed session may be replayed without its earlier lives, so only the time tells them apart.
    identity: start?.once && life === 0 ? "first" : `${life}@${step.at}`,
    name: session.agent,
    data: start?.details,
    beginning: start ? beginningOf(start.inferred) : unreported,
  });
  return session.root;
}
