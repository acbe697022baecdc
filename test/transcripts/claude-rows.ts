/** Invented rows in the shapes that Claude Code's versions write. Times are in seconds. */
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { scratch } from "../cli/running.ts";
import { expectInvariants } from "../support/invariants.ts";
import { imported } from "../support/recordings.ts";
import { textOf } from "./homes.ts";

export const MODEL = "claude-sonnet-4-6";
export const timeAt = (second) => new Date(Date.UTC(2026, 2, 1) + second * 1000).toISOString();

export const row = (second, type, more = {}) => ({
  type,
  uuid: `${type}-${second}`,
  sessionId: "s",
  timestamp: timeAt(second),
  ...more,
});

export const user = (second, content, more = {}) => row(second, "user", { message: { content }, ...more });
export const said = (text) => ({ type: "text", text });
export const tokens = (input_tokens, output_tokens, more = {}) => ({ input_tokens, output_tokens, ...more });

/** An answer that cost 1,000 tokens in and 100 out, unless `message` says otherwise. */
export const answer = (second, message = {}, more = {}) =>
  row(second, "assistant", {
    requestId: `req_${second}`,
    message: {
      id: `msg_${second}`,
      model: MODEL,
      content: [said("Done.")],
      stop_reason: "end_turn",
      usage: tokens(1000, 100),
      ...message,
    },
    ...more,
  });

export const calling = (id, name = "Read") => ({
  content: [{ type: "tool_use", id, name, input: {} }],
  stop_reason: "tool_use",
});

export const resultOf = (id, more = {}) => ({
  type: "tool_result",
  tool_use_id: id,
  content: "fine",
  ...more,
});
export const result = (second, id, toolUseResult) => user(second, [resultOf(id)], { toolUseResult });
export const inSubagent = (agentId, rows) => rows.map((one) => ({ ...one, isSidechain: true, agentId }));

/** A home with one project, whose files are given by name: rows, or any other JSON. */
export function homeOf(files) {
  const home = scratch();
  for (const [name, content] of Object.entries(files)) {
    const path = join(home, "projects/demo", name);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, Array.isArray(content) ? textOf(content) : JSON.stringify(content));
  }
  return home;
}

/** What tests ask of a trace. Scopes are in the order of their starts. */
export function viewOf(traced) {
  expectInvariants(traced.events);
  const scopes = (role) =>
    traced
      .ends(role)
      .toSorted((a, b) => a.start.at - b.start.at)
      .map(({ start, at, metadata }) => ({
        ...metadata,
        ...start.data,
        name: start.name,
        seconds: (at - start.at) / 1e6,
      }));
  const sum = (key) => scopes("llm").reduce((total, { usage }) => total + (usage?.[key] ?? 0), 0);
  return {
    scopes,
    each: (role, key) => scopes(role).map((scope) => scope[key]),
    tokens: [sum("input_tokens"), sum("output_tokens")],
    isExact: scopes("session").every((session) => !session.calls_without_usage),
  };
}

export const readFiles = async (files) => viewOf(await imported({ homes: { "claude-code": homeOf(files) } }));
export const readRows = (...rows) => readFiles({ "s.jsonl": rows });
