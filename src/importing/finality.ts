/** Whether a branch of a session that may go on could still change. */
import type { Micros, ScopeEnd } from "../core/events.ts";
import { type Branch, endsIn } from "./branches.ts";

const CUT_OFF = /end_of_transcript|no_result_recorded|end_not_recorded/;
/** An agent that retries a failed request does so within this time. */
const RETRY_PAUSE = 45e6;

const isCutOff = ({ metadata }: ScopeEnd): boolean => CUT_OFF.test(metadata.inferred ?? "");

/** Subagents and long commands may work on beside later runs. Anything else is over once a later run begins. */
export function finalityOf(branch: Branch, now: Micros): "final" | "if followed" | "open" {
  const cutOff = endsIn(branch).filter(isCutOff);
  const worksOn = ({ start, metadata }: ScopeEnd): boolean =>
    start.role === "subagent" || (start.role === "tool" && metadata.inferred === "end_of_transcript");
  if (cutOff.some(worksOn)) return "open";
  const { start, at, metadata } = branch.end;
  const mayGoOn = metadata.outcome === "unknown" || (metadata.outcome === "error" && now - at < RETRY_PAUSE);
  return cutOff.length > 0 || (start.role === "run" && mayGoOn) ? "if followed" : "final";
}
