/** ATOF 0.1 has no field for an outcome or for tokens. These are the places where producers put them. */
import type { Outcome } from "../../core/events.ts";
import { isObject } from "../../core/json.ts";
import type { Fields } from "./parts.ts";

const OUTCOMES: readonly [Outcome, RegExp][] = [
  ["ok", /^(ok|success|succeeded|completed?)$/i],
  ["error", /^(error|failed|failure)$/i],
  ["blocked", /^(blocked|denied|deny|rejected)$/i],
  ["interrupted", /^(interrupted|cancell?ed|aborted)$/i],
];

/** NeMo Relay's reasons for ending a scope whose end it never heard. */
const FORCED_ENDS = new Map<unknown, string>([
  ["closed_by_turn_end", "run_ended"],
  ["superseded_by_next_turn", "superseded"],
  ["closed_by_agent_end", "session_ended"],
  ["idle_timeout", "silence"],
  ["gateway_shutdown", "shutdown"],
  ["uncorrelated_gateway_call_complete", "end_not_reported"],
]);

export const fieldsOf = (value: unknown): Fields => (isObject(value) ? value : {});

export function endingOf(metadata: Fields, data: Fields): { outcome: Outcome; inferred?: string } {
  const inferred = FORCED_ENDS.get(metadata.status) ?? FORCED_ENDS.get(data.status);
  if (inferred) return { outcome: "unknown", inferred };
  if (metadata["error.type"] || metadata.error) return { outcome: "error" };
  for (const word of [metadata.outcome, metadata.status, metadata["otel.status_code"]]) {
    const found = typeof word === "string" && OUTCOMES.find(([, spelling]) => spelling.test(word));
    if (found) return { outcome: found[0] };
  }
  return { outcome: "unknown" };
}

/** The provider's own counts come first, since their meaning is known. */
export function usagesOf(response: Fields, profile: Fields, metadata: Fields): Fields[] {
  const annotated = fieldsOf(profile.annotated_response);
  return [response.usage, response.usageMetadata, annotated.usage, profile.usage, metadata.usage].filter(
    isObject,
  );
}
