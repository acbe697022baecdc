// Seeded agent homes. The rows have the shapes, and the bookkeeping between them, of those in fixtures/.
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { claudeCodeSession } from "./claude-code-rows.mjs";
import { codexSession } from "./codex-rows.mjs";
import { piSession } from "./pi-rows.mjs";
import { seeded } from "./seeded.mjs";

export const WRITERS = { "claude-code": claudeCodeSession, codex: codexSession, pi: piSession };

/** A session may be longer than a string can be. */
const ROWS_AT_ONCE = 10_000;

/** Writes sessions into a home for each agent under `folder`, and counts what they hold. */
export class Homes {
  counts = { bytes: 0, sessions: 0, subagents: 0, calls: 0, tools: 0, outputTokens: 0 };
  #clock = Date.UTC(2026, 9, 1);

  constructor(folder, seed) {
    this.folder = folder;
    this.source = seeded(seed);
    this.environment = {
      CLAUDE_CONFIG_DIR: join(folder, "claude-code"),
      CODEX_HOME: join(folder, "codex"),
      PI_CODING_AGENT_DIR: join(folder, "pi"),
    };
  }

  /** `subagentShare` is the share of tool calls that start a subagent, where the agent's writer has them. */
  addSession(agent, { prompts = 1 + this.source.below(12), subagentShare = 0.01 } = {}) {
    this.counts.sessions++;
    WRITERS[agent]({
      ...this.source,
      cwd: `/home/dev/project-${this.source.below(20)}`,
      prompts,
      subagentShare,
      steps: () => this.#steps(),
      now: () => this.#now(),
      write: (path, rows) => this.#write(join(this.folder, agent, path), rows),
    });
  }

  #now() {
    this.#clock += 1 + this.source.below(2000);
    return new Date(this.#clock).toISOString();
  }

  /** The model calls that answer one prompt. All but the last ask for tools. */
  *#steps() {
    const { below, random, hex, word, text } = this.source;
    let cached = 8000 + below(40_000);
    for (let left = below(16); left >= 0; left--) {
      const usage = { input: 3 + below(300), output: 20 + below(900), cached, written: below(3000) };
      const tools = Array.from({ length: left === 0 ? 0 : random() < 0.8 ? 1 : 3 }, () => ({
        id: hex(24),
        command: `grep -rn ${word()} src/${word()}`,
        result: text(1500),
        failed: random() < 0.05,
      }));
      cached += usage.written;
      this.counts.calls++;
      this.counts.tools += tools.length;
      this.counts.outputTokens += usage.output;
      yield {
        id: hex(24),
        usage,
        thought: text(300),
        signature: hex(8).slice(0, 8).repeat(100),
        said: text(120),
        tools,
      };
    }
  }

  #write(path, rows) {
    mkdirSync(dirname(path), { recursive: true });
    for (let first = 0; first < rows.length; first += ROWS_AT_ONCE) {
      const lines = rows.slice(first, first + ROWS_AT_ONCE).map((row) => `${JSON.stringify(row)}\n`);
      const bytes = Buffer.from(lines.join(""));
      writeFileSync(path, bytes, { flag: first === 0 ? "w" : "a" });
      this.counts.bytes += bytes.length;
    }
    if (path.endsWith(".meta.json")) this.counts.subagents++;
  }
}
