import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { importSessions } from "../../src/index.ts";
import { LIMITS } from "../../src/scopes/limits.ts";

test.each(["end_turn", null])(
  "a subagent that stops with %s counts once, though the session has since forgotten its ids",
  async (lastStop) => {
    const home = mkdtempSync(join(tmpdir(), "turnscope-"));
    onTestFinished(() => rmSync(home, { recursive: true }));
    let time = Date.UTC(2027, 0, 1);
    const row = (type, message, more = {}) => ({
      type,
      message,
      timestamp: new Date(time++).toISOString(),
      ...more,
    });
    const prompt = (promptId) => row("user", { content: "Go on" }, { promptId });
    const reply = (id, stop_reason, content = []) =>
      row("assistant", { id, stop_reason, content, usage: { input_tokens: 1, output_tokens: 1 } });
    function write(name, rows): void {
      const path = join(home, "projects", "p", name);
      mkdirSync(dirname(path), { recursive: true });
      writeFileSync(path, rows.map((each) => `${JSON.stringify(each)}\n`).join(""));
    }

    const main = [
      prompt("first"),
      reply("spawning", "tool_use", [{ type: "tool_use", id: "t", name: "Agent" }]),
    ];
    write("s/subagents/agent-a.jsonl", [prompt("first"), reply("answer", lastStop)]);
    const result = { content: [{ type: "tool_result", tool_use_id: "t" }] };
    main.push(row("user", result, { toolUseResult: { agentId: "a", status: "completed" } }));
    // Each leaves two ids behind, its own and its call's.
    const prompts = LIMITS.recentIds + 1000;
    for (let index = 0; index < prompts; index++)
      main.push(prompt(`p${index}`), reply(`m${index}`, "end_turn"));
    write("s.jsonl", main);

    const { stats } = await importSessions({ exporters: [], homes: { "claude-code": home } });
    expect(stats.scopes).toMatchObject({ subagent: 1, llm: prompts + 2, run: prompts + 1 });
  },
);
