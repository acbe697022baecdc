import { expect } from "vitest";
import { atofLine } from "../../src/atof/line.ts";
import { checkAtof } from "./check-atof.ts";

const PARENTS = {
  session: [undefined],
  run: ["session"],
  turn: ["run"],
  subagent: ["run", "tool", "subagent"],
  tool: ["session", "turn", "tool", "subagent"],
  llm: ["session", "run", "turn", "subagent"],
};
const OUTCOMES = ["ok", "error", "blocked", "interrupted", "unknown"];

/** What must hold for any input: containment, the shape of the tree, outcomes, counters and nothing twice. */
export function expectInvariants(events) {
  const problems = checkAtof(events.map(atofLine).join("")).violations.map(({ message }) => message);
  const open = new Map();
  const seen = new Set();
  const once = (...key) => {
    if (seen.has(key.join())) problems.push(`twice: ${key}`);
    seen.add(key.join());
  };

  for (const event of events) {
    const parent = open.get((event.start ?? event).parentUuid);
    if (event.kind === "mark" && !parent) problems.push(`mark ${event.name} outside an open scope`);
    if (event.kind === "end") {
      if (!OUTCOMES.includes(event.metadata.outcome)) problems.push("an end with no outcome");
      if (event.start.parentUuid && !parent) problems.push(`${event.start.role} ends after its parent`);
      open.delete(event.start.uuid);
    }
    if (event.kind !== "start") continue;
    open.set(event.uuid, event);
    const { role, toolCallId, name, metadata } = event;
    const { session_id, run_seq, attempt_index, turn_seq } = metadata;
    if (!PARENTS[role].includes(parent?.role)) problems.push(`${role} under ${parent?.role}`);
    const inTurn = role === "turn" || role === "subagent" || parent?.metadata.turn_seq !== undefined;
    if (inTurn && ![run_seq, attempt_index, turn_seq].every(Number.isInteger))
      problems.push(`${role} lacks a counter`);
    if (parent?.metadata.run_seq !== undefined && parent.metadata.run_seq !== run_seq) {
      problems.push(`${role} has another run_seq than its parent`);
    }
    if (role === "turn") once("turn", metadata.tenant, session_id, turn_seq);
    if (role === "tool" && toolCallId && name !== "user_bash" && metadata.inferred !== "continuation")
      once("tool", metadata.tenant, session_id, toolCallId);
  }
  expect(problems).toEqual([]);
}
