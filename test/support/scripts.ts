/** Short hand-written hook sequences, for what no recording shows. */
import { expectInvariants } from "./invariants.ts";
import { trace } from "./recordings.ts";

export const MINUTE = 60_000;
export const HOUR = 60 * MINUTE;
export const START = Date.UTC(2027, 0, 1);

/** Each step is a hook, as `[name, fields]` or a name, or a pause in milliseconds. Hooks are otherwise 10 ms apart. */
export function script(agent, ...steps) {
  let ts = START;
  return steps.flatMap((step) => {
    ts += typeof step === "number" ? step : 10;
    if (typeof step === "number") return [];
    const [hook_event_name, fields] = typeof step === "string" ? [step] : step;
    return [{ agent, ts, payload: { session_id: "s", hook_event_name, ...fields } }];
  });
}

export async function play(agent, ...steps) {
  const traced = await trace(script(agent, ...steps));
  expectInvariants(traced.events);
  return traced;
}

export const seconds = ({ start, at }) => (at - start.at) / 1e6;
export const countersOf = ({ metadata }) => [metadata.run_seq, metadata.attempt_index, metadata.turn_seq];
