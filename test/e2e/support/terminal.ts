// Claude Code's terminal interface, which shows things that its print mode keeps to itself.
import { once } from "node:events";
import { stripVTControlCharacters } from "node:util";
import { expect } from "vitest";
import { systemProgram } from "./programs.ts";
import type { Sandbox } from "./sandbox.ts";
import { eventually } from "./traces.ts";

export interface Terminal {
  /** All that was ever drawn. Each run of blanks and cursor moves is one space. */
  screen(): string;
  /** Waits until `text` is drawn. Only cells that change are, so choose letters that nothing else uses. */
  shows(text: string): Promise<void>;
  enter(line: string): Promise<void>;
  exit(): Promise<void>;
}

export async function claudeTerminal(box: Sandbox): Promise<Terminal> {
  const answeredDialogs = {
    hasCompletedOnboarding: true,
    hasSeenAutoDefaultNudge: true,
    customApiKeyResponses: { approved: [box.env.ANTHROPIC_API_KEY] },
    projects: { [box.project]: { hasTrustDialogAccepted: true } },
  };
  box.write(".claude.json", JSON.stringify(answeredDialogs));
  // A request for a title would take a step of the model's script.
  Object.assign(box.env, { TERM: "xterm", CLAUDE_CODE_DISABLE_TERMINAL_TITLE: "1" });
  const command = "stty rows 200 cols 200; exec claude";
  const child = box.start(systemProgram("script", "bsdutils"), "--quiet", "--command", command, "/dev/null");
  const exited = once(child, "exit");
  let drawn = "";
  child.stdout.setEncoding("utf8").on("data", (chunk) => (drawn += chunk));
  const screen = (): string =>
    stripVTControlCharacters(drawn.replace(/\p{Cc}\[[\d;]*[A-H]/gu, " ")).replace(/\s+/g, " ");
  const shows = (text: string): Promise<void> => eventually(() => expect(screen()).toContain(text));

  async function enter(line: string): Promise<void> {
    // A line break that comes along with the text is taken as part of a paste.
    child.stdin.write(line);
    await shows(line);
    child.stdin.write("\r");
  }

  await shows("for shortcuts");
  return {
    screen,
    shows,
    enter,
    async exit(): Promise<void> {
      await enter("/exit");
      await exited;
    },
  };
}
