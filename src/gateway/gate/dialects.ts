/** Which of an agent's hooks hold a call back, and how a verdict is said to it. */
import type { JsonObject } from "../../core/events.ts";
import { hookDenial, REFUSAL_TYPE } from "../../policy/wire.ts";
import { jsonReply, type Reply } from "../http/exchange.ts";

export interface Dialect {
  /** Absent where every hook that starts a tool does. */
  readonly hooks?: RegExp;
  /** Its client makes a call wait only once some reply has shown that there is a policy. */
  readonly needsNotice?: boolean;
  /** Its numbers have 64 bits, which ours do not. */
  readonly hasLongIntegers?: boolean;
  deny(reason: string): Reply;
  rewrite(input: JsonObject, id: string | undefined): Reply;
}

export const refusalReply = (reason: string): Reply =>
  jsonReply(403, { error: { message: reason, type: REFUSAL_TYPE, reason } });

/** Relay's, which agents of the host's own get too. */
const RELAY: Dialect = {
  deny: refusalReply,
  rewrite: (input, id) => jsonReply(200, { tool_call: { tool_call_id: id, input } }),
};

function preToolUse(output: JsonObject): Reply {
  return jsonReply(200, { hookSpecificOutput: { hookEventName: "PreToolUse", ...output } });
}

const deny = (reason: string): Reply => jsonReply(200, hookDenial(reason));

const DIALECTS: ReadonlyMap<string, Dialect> = new Map<string, Dialect>([
  // `tool_execution_start` comes before pi has validated the arguments, and cannot stop the call.
  ["pi", { ...RELAY, needsNotice: true, hooks: /^(?:tool.?call|user.?bash)$/i }],
  [
    "codex",
    {
      hooks: /^(?:pre.?tool.?use|tool.?start(?:ed)?)$/i,
      hasLongIntegers: true,
      deny,
      // Codex 0.177 takes new arguments only with `allow`, and still asks for approval afterwards.
      rewrite: (updatedInput) => preToolUse({ permissionDecision: "allow", updatedInput }),
    },
  ],
  // Here `allow` would skip the user's permission prompt.
  [
    "claude-code",
    { hooks: /^pre.?tool.?use$/i, deny, rewrite: (updatedInput) => preToolUse({ updatedInput }) },
  ],
]);

export const dialectOf = (agent: string): Dialect => DIALECTS.get(agent) ?? RELAY;
