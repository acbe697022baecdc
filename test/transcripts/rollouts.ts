/** Small invented rollouts, in the shapes that each version of Codex writes. */
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { scratch } from "../cli/running.ts";
import { expectInvariants } from "../support/invariants.ts";
import { imported } from "../support/recordings.ts";
import { textOf } from "./homes.ts";

const START = Date.parse("2026-08-10T09:00:00Z");

export const timeAt = (seconds) => new Date(START + Math.round(seconds * 1000)).toISOString();

/** A UUIDv7 of that moment. */
export function idAt(seconds) {
  const time = (START + seconds * 1000).toString(16).padStart(12, "0");
  return `${time.slice(0, 8)}-${time.slice(8)}-7000-8000-000000000000`;
}

export const row = (at, type, payload) => ({ timestamp: timeAt(at), type, payload });
export const event = (at, type, fields = {}) => row(at, "event_msg", { type, ...fields });
export const item = (at, type, fields) => row(at, "response_item", { type, ...fields });
export const meta = (at, fields = {}) =>
  row(at, "session_meta", { id: idAt(at), cwd: "/demo", model_provider: "openai", ...fields });
export const context = (at) => row(at, "turn_context", { model: "gpt-5.4" });
export const started = (at, turn_id = idAt(at)) => event(at, "task_started", { turn_id });
export const completed = (at) => event(at, "task_complete", { last_agent_message: "Done." });
export const prompt = (at, message) => event(at, "user_message", { message });
export const says = (at, role, text, fields = {}) =>
  item(at, "message", { role, content: [{ text }], ...fields });
export const answer = (at) => says(at, "assistant", "Done.");
export const call = (at, call_id, name, args = {}, fields = {}) =>
  item(at, "function_call", { call_id, name, arguments: JSON.stringify(args), ...fields });
export const output = (at, call_id, text) => item(at, "function_call_output", { call_id, output: text });

export function count(at, last, total = last) {
  const usage = (input_tokens) => ({ input_tokens, output_tokens: input_tokens / 10 });
  return event(at, "token_count", {
    info: { total_token_usage: usage(total), last_token_usage: usage(last) },
  });
}

/** A prompt and its answer, three seconds later, as versions before 0.93 write them. */
export const exchange = (at, text, last, total = last) => [
  prompt(at, text),
  context(at),
  answer(at + 3),
  count(at + 3, last, total),
];

export const turn = (at, text, last, total = last) => [
  started(at),
  ...exchange(at, text, last, total),
  completed(at + 3),
];

/** The rows as a fork copies them: with new times, `step` seconds apart. */
export const copied = (rows, at, step = 0) =>
  rows.map((each, index) => ({ ...each, timestamp: timeAt(at + index * step) }));

export function homeOf(...rollouts) {
  const home = scratch();
  mkdirSync(join(home, "sessions"));
  for (const rows of rollouts) {
    const { id } = rows[0].payload ?? rows[0];
    writeFileSync(join(home, "sessions", `rollout-2026-08-10T09-00-00-${id}.jsonl`), textOf(rows));
  }
  return home;
}

/** Imports the rollouts, and lists each role's scopes in the order in which they began. */
export async function read(...rollouts) {
  const { events } = await imported({ homes: { codex: homeOf(...rollouts) } });
  expectInvariants(events);
  const secondsOf = ({ at }) => Math.round((at / 1000 - START) / 100) / 10;
  const scopes = events
    .filter(({ kind }) => kind === "end")
    .sort((a, b) => a.start.at - b.start.at)
    .map((end) => {
      const { name, data } = end.start;
      return { ...end.metadata, name, data, from: secondsOf(end.start), to: secondsOf(end) };
    });
  const of = (role) => scopes.filter(({ scope_role }) => scope_role === role);
  return {
    sessions: of("session"),
    runs: of("run"),
    calls: of("llm"),
    tools: of("tool"),
    prompts: of("run").map(({ data }) => data?.prompt),
    inputs: of("llm").map(({ usage }) => usage?.input_tokens),
    gaps: events.filter(({ name }) => name === "history_missing"),
  };
}
