import { renameSync } from "node:fs";
import { basename, join } from "node:path";
import { expect, test } from "vitest";
import { expectInvariants } from "../support/invariants.ts";
import { imported, trace } from "../support/recordings.ts";
import { play } from "../support/scripts.ts";
import { expectTokens } from "../support/truth.ts";
import { changedHome, filesIn, logOf, without } from "./homes.ts";

async function importChanged(title, change) {
  const log = logOf(title);
  const traced = await imported({ homes: { [log.agent]: changedHome(log, change) } });
  expectInvariants(traced.events);
  return traced;
}

const outcomes = (traced, role) => traced.ends(role).map(({ metadata }) => metadata.outcome);
const later = (row, seconds) => ({
  ...row,
  timestamp: new Date(Date.parse(row.timestamp) + seconds * 1000).toISOString(),
});

test.each([
  ["an error row", true, "error"],
  ["nothing", false, "unknown"],
])("a fatal turn that older Codex marks with %s is no success", async (_, hasRow, outcome) => {
  const traced = await importChanged("codex/03", (rows) =>
    rows.flatMap((row) => {
      if (!row.payload.error) return row;
      const error = { ...row, payload: { type: "error", message: "no" } };
      return [...(hasRow ? [error] : []), { ...row, payload: without(row.payload, "error") }];
    }),
  );
  expect(outcomes(traced, "run")).toEqual(["ok", "ok", "ok", outcome, outcome, "ok"]);
});

test("a Codex subagent whose further turn fails before any work has failed", async () => {
  const traced = await importChanged("codex/11", (rows) => {
    if (!rows[0].payload.parent_thread_id) return rows;
    const lastStart = rows.findLastIndex(({ payload }) => payload.type === "task_started");
    return [
      ...rows.slice(0, lastStart + 1),
      { ...rows.at(-1), payload: { type: "task_complete", error: { message: "no" } } },
    ];
  });
  expect(outcomes(traced, "subagent")).toEqual(["error"]);
});

test("a Claude Code subagent that is given more work after its call returned goes on in a continuation", async () => {
  const traced = await importChanged("claude-code/06", (rows, path) => {
    if (!path.includes("agent-a4ef")) return rows;
    const reply = rows.findLast(({ type }) => type === "assistant");
    return [
      ...rows,
      later(
        rows.find(({ type }) => type === "user"),
        1.6,
      ),
      later({ ...reply, message: { ...reply.message, id: "more" } }, 1.6),
    ];
  });
  const lives = traced.ends("subagent").filter(({ metadata }) => metadata.subagent_id.startsWith("a4ef"));
  expect(lives.map(({ start }) => start.metadata.inferred)).toEqual([undefined, "continuation"]);
});

test("a stop hook that adds context is another attempt, not another run", async () => {
  const traced = await importChanged("claude-code/05", (rows) =>
    rows
      .filter(({ isMeta }) => !isMeta)
      .map((row) => (row.hookErrors?.length ? { ...row, hookAdditionalContext: ["More"] } : row)),
  );
  expect(traced.ends("run").map(({ metadata }) => metadata.attempts)).toEqual([2, 1]);
});

test("subagent files that older Claude Code keeps beside the session's are joined", async () => {
  const log = logOf("claude-code/06");
  const home = changedHome(log);
  for (const path of filesIn(home).filter((file) => file.includes("subagents")))
    renameSync(path, join(path, "../../..", basename(path)));
  expectTokens(await trace(log.hooks, { transcripts: home }), log.truth.llm_calls);
  expectTokens(await imported({ homes: { "claude-code": home } }), log.truth.llm_calls);
});

test("a call that was deferred, and made after a resume, has its result", async () => {
  const call = { prompt_id: "p", tool_name: "Bash", tool_use_id: "a" };
  const traced = await play(
    "claude-code",
    ["PreToolUse", call],
    "SessionEnd",
    ["SessionStart", { source: "resume" }],
    ["PreToolUse", call],
    ["PostToolUse", call],
    ["Stop", call],
  );
  expect(outcomes(traced, "tool")).toEqual(["unknown", "ok"]);
  expect(traced.ends("run").map(({ metadata }) => metadata.run_seq)).toEqual([0, 0]);
});

test("pi: a run that an extension starts after a failed one is no retry", async () => {
  const traced = await importChanged("pi/03-retry/hooks", (rows) => {
    const last = rows.findLastIndex(({ message }) => message?.role === "user");
    return rows.with(last, { ...without(rows[last], "message"), type: "custom_message" });
  });
  expect(outcomes(traced, "run")).toEqual(["ok", "error", "error", "ok"]);
});

test("pi: a prompt on the day after a tool's result is no steering", async () => {
  const traced = await importChanged("pi/01-simple/hooks", (rows) => [
    ...rows.slice(0, -1),
    later({ ...rows.find(({ message }) => message?.role === "user"), id: "next" }, 86_400),
  ]);
  expect(traced.ends("run")).toHaveLength(2);
});
