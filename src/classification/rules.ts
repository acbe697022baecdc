/** What an agent's table is built from. */
import type { z } from "zod";
import type { Payload, Rule } from "../core/agent/rules.ts";
import type { JsonObject } from "../core/events.ts";
import type { MarkSignal, Signal } from "../core/signals.ts";

/**
 * A rule that validates just the fields that it reads.
 *
 * @example
 * rule(z.object({ text: z.string() }), ({ text }) => ({ type: "run.start", prompt: text, withTurn: true }))
 */
export function rule<Fields>(
  schema: z.ZodType<Fields>,
  toSignals: (fields: Fields, payload: Payload) => Signal | readonly Signal[],
): Rule {
  return (payload) => toSignals(schema.parse(payload), payload);
}

/** Fields that every hook repeats, and copies of the whole conversation. */
const NOT_DETAILS = new Set([
  ...["hook_event_name", "type", "session_id", "prompt_id", "transcript_path", "agent_id", "agent_type"],
  ...["cwd", "permission_mode", "effort", "context_window", "attempt_index", "turn_seq"],
  ...["messages", "context", "entries", "branchEntries", "preparation", "toolResults", "systemMessage"],
]);

export function detailsOf(payload: Payload): JsonObject | undefined {
  const details = Object.entries(payload).filter(([key]) => !NOT_DETAILS.has(key));
  return details.length > 0 ? (Object.fromEntries(details) as JsonObject) : undefined;
}

export const asMark = (payload: Payload): MarkSignal => ({ type: "mark", details: detailsOf(payload) });

/** For stream deltas and copies of the history, which say nothing that another hook does not. */
export const ignore: Rule = () => [];

/** The same rule under several names. */
export function each(hooks: readonly string[], shared: Rule): Record<string, Rule> {
  return Object.fromEntries(hooks.map((hook) => [hook, shared]));
}
