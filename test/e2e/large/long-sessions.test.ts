import { appendFileSync, mkdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, test } from "vitest";
import { importSessions } from "../../../src/index.ts";
import { LIMITS } from "../../../src/scopes/tree/limits.ts";
import { scratch, turnscope } from "../../cli/running.ts";
import { textOf } from "../../transcripts/homes.ts";

/** Each leaves two ids behind, its own and its call's. */
const PROMPTS = LIMITS.recentIds + 1000;
const SUBAGENT_FILE = "s/subagents/agent-a.jsonl";

/** A session of Claude Code that is still active, and has forgotten the ids of its early subagent. */
function longSession(lastStop: string | null) {
  const home = scratch();
  let time = Date.now() - 600_000;
  const hooks: object[] = [];
  const hook = (hook_event_name, fields) =>
    hooks.push({
      ts: time++,
      agent: "claude-code",
      payload: { session_id: "s", hook_event_name, ...fields },
    });
  const row = (type, message, more = {}) => ({
    type,
    message,
    timestamp: new Date(time++).toISOString(),
    ...more,
  });
  const said = (promptId) => row("user", { content: "Go on" }, { promptId });
  const reply = (id, stop_reason, content = []) =>
    row("assistant", { id, stop_reason, content, usage: { input_tokens: 1, output_tokens: 1 } });
  function write(name, rows): void {
    const path = join(home, "projects", "p", name);
    mkdirSync(dirname(path), { recursive: true });
    appendFileSync(path, textOf(rows));
  }
  function prompt(prompt_id) {
    hook("UserPromptSubmit", { prompt_id, prompt: "Go on" });
    const rows = [said(prompt_id), reply(`reply-${prompt_id}`, "end_turn")];
    hook("Stop", { prompt_id });
    return rows;
  }

  hook("UserPromptSubmit", { prompt_id: "first", prompt: "Go on" });
  const main = [said("first"), reply("spawning", "tool_use", [{ type: "tool_use", id: "t", name: "Agent" }])];
  write(SUBAGENT_FILE, [said("first"), reply("answer", lastStop)]);
  const result = { content: [{ type: "tool_result", tool_use_id: "t" }] };
  main.push(row("user", result, { toolUseResult: { agentId: "a", status: "completed" } }));
  for (let index = 0; index < PROMPTS; index++) main.push(...prompt(`p${index}`));
  write("s.jsonl", main);
  return {
    home,
    takeHooks: () => textOf(hooks.splice(0)),
    addPrompt: () => write("s.jsonl", prompt("last")),
    resumeSubagent: () => write(SUBAGENT_FILE, [said("last"), reply("further", "end_turn")]),
  };
}

describe.each(["end_turn", null])(
  "a subagent that stops with %s, and whose ids are forgotten",
  (lastStop) => {
    test("counts once", async () => {
      const homes = { "claude-code": longSession(lastStop).home };
      const { stats } = await importSessions({ exporters: [], homes });
      expect(stats.scopes).toMatchObject({ subagent: 1, llm: PROMPTS + 2, run: PROMPTS + 1 });
    });

    test.each([
      ["import", "given more work"],
      ["replay", "left alone"],
    ])("counts once over two runs of %s --state, when it is %s", async (command, fate) => {
      const session = longSession(lastStop);
      const args = [
        command,
        "--state",
        scratch(),
        "--agent-home",
        session.home,
        "--json",
        "--atof",
        "/dev/null",
      ];
      if (command === "replay") args.push("-");
      const run = async (...more: string[]) =>
        JSON.parse((await turnscope([...args, ...more], session.takeHooks())).stdout).scopes;
      const first = await run();
      session.addPrompt();
      const further = fate === "given more work" ? 1 : 0;
      if (further) session.resumeSubagent();
      const second = await run("--close");
      expect({ llm: first.llm + second.llm, subagent: first.subagent + second.subagent }).toEqual({
        llm: PROMPTS + 3 + further,
        subagent: 1 + further,
      });
    });
  },
);
