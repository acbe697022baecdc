import type { Micros, Role } from "../../core/events.ts";
import type { ScopeRow } from "../../store/rows.ts";
import { covered, type Interval, isInferred, millis } from "./scopes.ts";

/** The parts add up to `total_ms`. One that the source cannot show is absent, and lies in a later part. */
export interface TimeSplit {
  readonly total_ms: number;
  readonly approval_ms?: number;
  readonly model_ms?: number;
  readonly tools_ms: number;
  /** In a run, but in no call: hooks, pauses before a retry, and the agent's own work. */
  readonly other_ms: number;
  /** Between runs, and in a tool that asks the user a question. */
  readonly user_ms: number;
}

/** These tools do nothing but wait for a person's answer. */
const QUESTIONS = new Set(["AskUserQuestion", "ExitPlanMode", "request_user_input"]);

export const isWorkingTool = ({ role, name }: ScopeRow): boolean => role === "tool" && !QUESTIONS.has(name);

export const approvalWaitOf = ({ approval_wait_ms = 0, start_at, end_at }: ScopeRow): Micros =>
  Math.min(approval_wait_ms * 1000, (end_at ?? start_at) - start_at);

/**
 * A moment counts for the first of these that was going on: approval, the model, a tool, a run. So the model calls of
 * a subagent are the model's time, and not that of the tool which waits for them.
 */
export function splitTime(rows: readonly ScopeRow[]): TimeSplit | undefined {
  const work = rows.filter(({ role }) => role !== "session");
  if (work.every((row) => isInferred(row, "time_not_recorded"))) return undefined;
  const lastAt = rows.reduce((at, row) => Math.max(at, row.end_at ?? row.start_at), 0);
  const intervalOf = (row: ScopeRow): Interval => [row.start_at, row.end_at ?? lastAt];
  const ofRole = (role: Role): ScopeRow[] => rows.filter((row) => row.role === role);
  const asked = rows.filter((row) => row.approval_wait_ms !== undefined);
  // A scope that stands for several calls spans the tools between them.
  const calls = ofRole("llm").filter((call) => !isInferred(call, "sum_of_calls"));

  let counted: Interval[] = [];
  let total = 0;
  function add(intervals: Interval[]): number {
    const before = total;
    counted = counted.concat(intervals);
    total = millis(covered(counted));
    return total - before;
  }
  // An agent asks for approval as a call begins.
  const approval = add(asked.map((tool) => [tool.start_at, tool.start_at + approvalWaitOf(tool)]));
  const model = add(calls.map(intervalOf));
  const tools_ms = add(rows.filter(isWorkingTool).map(intervalOf));
  const questions = add(ofRole("tool").map(intervalOf));
  const other_ms = add(work.map(intervalOf));
  const user_ms = questions + add([[(rows[0] as ScopeRow).start_at, lastAt]]);
  return {
    total_ms: total,
    approval_ms: asked.length > 0 ? approval : undefined,
    model_ms: calls.length > 0 ? model : undefined,
    tools_ms,
    other_ms,
    user_ms,
  };
}
