/** What the two sides of a gate say to each other. An agent's extension is bundled with this file, so it imports no package. */

/** From a gateway that has a policy: the decision, or `none` on the other hooks of an agent that needs notice. */
export const VERDICT_HEADER = "x-turnscope-verdict";

/** On a call that the agent no longer holds back, and that must therefore not be judged. */
export const UNJUDGED_HEADER = "x-turnscope-unjudged";

export const REFUSAL_TYPE = "nemo_relay_guardrail_rejected";

export const FAULT_ORIGINS = ["transport", "timeout", "response", "handler"] as const;
export type FaultOrigin = (typeof FAULT_ORIGINS)[number];

/** What becomes of a call that gets no verdict. */
export type OnFault = "block" | "allow";

/** The value of `UNJUDGED_HEADER`. `unasked` is from a client that knew of no policy. */
export type Unjudged = `${OnFault} ${FaultOrigin}` | "allow unasked";

/** The agent waits this much longer than the policy may take, so that a slow rule is named. */
export const GRACE_SECONDS = 2;
export const DEFAULT_TIMEOUT_MS = 5000;
export const MAX_TIMEOUT_MS = 20_000;

export const FAULT_CAUSES: Readonly<Record<FaultOrigin, string>> = {
  transport: "the gateway could not be reached",
  timeout: "the gateway did not answer in time",
  response: "the answer was no verdict, as from a gateway that has no policy or refuses the token",
  handler: "the hook itself failed",
};

export function faultReason(origin: FaultOrigin, cause: string = FAULT_CAUSES[origin]): string {
  return `Turnscope blocked this call because nothing judged it (${origin}): ${cause}`;
}
