import { expect, test } from "vitest";
import { typedText } from "../../src/classification/claude-code/prompts.ts";
import { trace } from "../support/recordings.ts";
import {
  answer,
  calling,
  homeOf,
  inSubagent,
  readFiles,
  readRows,
  result,
  resultOf,
  row,
  said,
  timeAt,
  user,
  viewOf,
} from "./claude-rows.ts";

const NOTIFICATION =
  "<task-notification>\n<task-id>b1</task-id>\n<status>completed</status>\n<summary>Built</summary>\n</task-notification>";

test.each([
  [
    "<command-message>a</command-message>\n<command-name>/a</command-name>\n<command-args>b c</command-args>",
    "/a b c",
  ],
  ["<command-name>init</command-name>\n<command-message>init</command-message>", "/init"],
  ["<ide_opened_file>a</ide_opened_file>\n<ide_selection>b</ide_selection>\nFix it", "Fix it"],
  ["<system-reminder>a</system-reminder>Fix it\n<system-reminder>b</system-reminder>", "Fix it"],
  ['<teammate-message teammate_id="lead">\nReview it\n</teammate-message>', "Review it"],
  ["<bash-input>ls</bash-input>", "!ls"],
  [NOTIFICATION, "Built"],
  ["<bash-notification><summary>Built</summary></bash-notification>", "Built"],
  ["<browser_instruction>a</browser_instruction>\nFix it", "Fix it"],
  ["<system_instruction>a</system_instruction>\n\nFix it", "Fix it"],
  ["Fix\n<b>it</b>\n<ide_opened_file>a</ide_opened_file>", "Fix\n<b>it</b>"],
  ['Explain <pasted_content id="1">this</pasted_content>', "Explain this"],
  ["<command-args>src</command-args>\n<command-name>/review</command-name>", "/review src"],
  ["<div>Why is this red?</div>", "<div>Why is this red?</div>"],
  ["What is <command-name>x</command-name>?", "What is <command-name>x</command-name>?"],
  ["<ide_selection> is never closed", "<ide_selection> is never closed"],
])("%j was typed as %j", (sent, typed) => {
  expect(typedText(sent)).toBe(typed);
});

test("a run's prompt is what was typed, and its first call has all that was sent", async () => {
  const sent = "<ide_opened_file>a</ide_opened_file>\nFix it";
  const view = await readRows(user(0, sent), answer(1));
  expect(view.each("run", "prompt")).toEqual(["Fix it"]);
  expect(view.each("llm", "messages")).toEqual([[{ role: "user", content: sent }]]);
});

test("with no stop reasons, a run is ok if it ends in text, and not if it ends in a tool", async () => {
  const open = { stop_reason: null };
  const view = await readRows(
    user(0, "One"),
    answer(1, open),
    user(2, "Two"),
    answer(3, { ...calling("t"), ...open }),
    result(4, "t"),
  );
  expect(view.each("run", "outcome")).toEqual(["ok", "unknown"]);
});

test.each([NOTIFICATION, "Unknown skill: tidy"])(
  "%j is no run if the model is not sent it",
  async (notice) => {
    const view = await readRows(user(0, "One"), answer(1), user(2, notice), user(9, "Two"), answer(10));
    expect(view.each("run", "prompt")).toEqual(["One", "Two"]);
  },
);

test("a prompt that a hook refuses is blocked, and the notice is no run", async () => {
  const notice = (second) => user(second, "Operation stopped by hook: no");
  const view = await readRows(user(0, "One"), notice(1), user(2, "Two"), answer(3), notice(4));
  expect(view.each("run", "outcome")).toEqual(["blocked", "ok"]);
});

const command = [user(10, "<bash-input>ls</bash-input>"), user(11, "<bash-stdout>a</bash-stdout>")];
test.each([
  ["the user's command", command, "!ls"],
  ["a scheduled prompt", [user(11, "Check", { isMeta: true, promptId: "p2" })], "Check"],
  ["another session", [user(11, "Green", { isMeta: true, origin: { kind: "peer" } })], "Green"],
])("%s begins a run only if the model answers", async (_, rows, title) => {
  const first = [user(0, "One"), answer(1)];
  const answered = await readRows(...first, ...rows, answer(14));
  expect(answered.each("run", "prompt")).toEqual(["One", title]);
  expect(answered.each("llm", "seconds")).toEqual([1, 3]);
  const unanswered = await readRows(...first, ...rows, user(20, "Two"), answer(21));
  expect(unanswered.each("run", "prompt")).toEqual(["One", "Two"]);
});

test.each([
  ["a reminder", user(3, "<system-reminder>a</system-reminder>")],
  ["a skill's text", user(3, "Base directory", { isMeta: true })],
  ["another session's message", user(3, "Green", { isMeta: true, origin: { kind: "peer" } })],
  ["a summary", user(3, "This session is being continued from a previous conversation")],
])("%s in the middle of a run does not split it", async (_, notice) => {
  const view = await readRows(user(0, "One"), answer(1, calling("t")), result(2, "t"), notice, answer(4));
  expect(view.scopes("run")).toMatchObject([{ prompt: "One", outcome: "ok" }]);
});

test("a prompt that is only a picture has a title", async () => {
  const view = await readRows(user(0, [{ type: "image" }, said("")]), answer(1));
  expect(view.each("run", "prompt")).toEqual(["[image]"]);
});

test("a warm-up's calls count, with no run, subagent or failed tool", async () => {
  const refusal = user(2, [resultOf("t", { is_error: true, content: "Warmup" })]);
  const view = await readFiles({
    "s.jsonl": [user(9, "Warmup"), answer(10)],
    "agent-a1.jsonl": inSubagent("a1", [user(0, "Warmup"), answer(1, calling("t")), refusal, answer(3)]),
  });
  expect(view.each("llm", "purpose")).toEqual(["warmup", "warmup", undefined]);
  expect(["run", "subagent", "tool"].map((role) => view.scopes(role).length)).toEqual([1, 0, 0]);
});

test("a subagent that is woken later has two stints, and its call is dated from the waking", async () => {
  const waking = user(100, "More", { isMeta: true, origin: { kind: "coordinator" } });
  const view = await readFiles({
    "s.jsonl": [
      ...[user(0, "One"), answer(1, calling("t", "Agent")), result(4, "t", { agentId: "a1" }), answer(5)],
      ...[user(98, "Two"), answer(99, calling("u", "SendMessage")), result(100, "u"), answer(110)],
    ],
    "s/subagents/agent-a1.jsonl": inSubagent("a1", [user(2, "Look"), answer(3), waking, answer(105)]),
  });
  expect(view.each("subagent", "outcome")).toEqual(["ok", "ok"]);
  expect(view.each("llm", "seconds").sort()).toEqual([1, 1, 1, 1, 10, 5]);
});

test("joined with hooks, a refused prompt is blocked and a notification has a title and a mark that keeps it whole", async () => {
  const home = homeOf({
    "s.jsonl": [
      user(1, "One", { promptId: "p1" }),
      user(2, "Operation stopped by hook: no", { promptId: "p1" }),
      user(10, NOTIFICATION, { promptId: "p2" }),
      answer(12, { stop_reason: null }),
      row(13, "system", { subtype: "turn_duration" }),
    ],
  });
  const hook = (second, hook_event_name, more = {}) => ({
    agent: "claude-code",
    ts: timeAt(second),
    payload: { session_id: "s", hook_event_name, transcript_path: `${home}/projects/demo/s.jsonl`, ...more },
  });
  const traced = await trace(
    [
      hook(0, "SessionStart", { source: "startup" }),
      hook(1, "UserPromptSubmit", { prompt_id: "p1", prompt: "One" }),
      hook(10, "UserPromptSubmit", { prompt_id: "p2", prompt: NOTIFICATION }),
      hook(12.5, "Stop", { prompt_id: "p2" }),
      hook(20, "SessionEnd"),
    ],
    { transcripts: home },
  );
  const view = viewOf(traced);
  expect(view.scopes("run")).toMatchObject([
    { prompt: "One", outcome: "blocked" },
    { prompt: "Built", outcome: "ok" },
  ]);
  expect(view.tokens).toEqual([1000, 100]);
  expect(traced.events.find(({ name }) => name === "full_prompt").data).toEqual({ prompt: NOTIFICATION });
});
