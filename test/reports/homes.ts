import { appendFileSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { scratch } from "../cli/running.ts";

let made = 0;

/** Adds to a Claude Code home a prompt for each of `calls`, whose answer comes at `at` and may call a tool. */
export function claudeHome(calls, home = scratch()) {
  mkdirSync(join(home, "projects/-demo"), { recursive: true });
  for (const { at, model = "claude-sonnet-4-5", usage, cwd = "/demo", session = 1, tool } of calls) {
    const id = `id_${++made}`;
    const sessionId = `${String(session).padStart(8, "0")}-1111-4111-8111-111111111111`;
    const row = (type, after, message) => {
      const timestamp = new Date(Date.parse(at) + after).toISOString();
      return `${JSON.stringify({ type, uuid: `${id}/${after}`, timestamp, sessionId, cwd, message })}\n`;
    };
    const rows = [
      row("user", -2000, { role: "user", content: "Go" }),
      row("assistant", 0, {
        id,
        model,
        content: [
          tool ? { type: "tool_use", id, name: tool.name, input: {} } : { type: "text", text: "Done" },
        ],
        stop_reason: tool ? "tool_use" : "end_turn",
        usage: { input_tokens: 1000, output_tokens: 100, ...usage },
      }),
    ];
    if (tool?.ms) {
      const result = { type: "tool_result", tool_use_id: id, content: "Out", is_error: tool.failed === true };
      rows.push(row("user", tool.ms, { role: "user", content: [result] }));
    }
    appendFileSync(join(home, `projects/-demo/${sessionId}.jsonl`), rows.join(""));
  }
  return home;
}
