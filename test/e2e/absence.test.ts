// What the real agents do when a part of Turnscope is gone.
import { existsSync, mkdtempSync, readdirSync, renameSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { AGENTS } from "./support/agents.ts";
import { sandboxFor } from "./support/conversations.ts";
import type { Sandbox } from "./support/sandbox.ts";

/** Removes every file or folder of these names from the home directory. */
function remove(box: Sandbox, names: RegExp): void {
  for (const path of readdirSync(box.home, { recursive: true }).map(String)) {
    // A running gateway would refill a folder while it was being emptied.
    if (names.test(path) && existsSync(join(box.home, path)))
      renameSync(join(box.home, path), join(mkdtempSync(join(box.home, "..", "removed-")), "entry"));
  }
}

const STATE = /^\.local\/state\/turnscope$/;
const SCRIPT = /turnscope\/hook\.sh$/;

describe.for(AGENTS)("$name", (agent) => {
  const touch = (name: string) => ({ tools: [agent.shell(`touch ${name}`)] });
  const losses = [
    { way: "install", lost: "the state directory", names: STATE },
    { way: "run", lost: "the state directory", names: STATE },
    // pi's extension posts by itself.
    ...(agent.name === "pi"
      ? []
      : ["install", "run"].map((way) => ({ way, lost: "hook.sh", names: SCRIPT }))),
  ];

  /** Claude Code starts no hook of a plugin whose folder is gone, and says so in its own words. */
  const losesPlugin = ({ way, names }: (typeof losses)[number]): boolean =>
    agent.name === "claude-code" && way === "run" && names === STATE;

  async function loseMidway({ way, names }: (typeof losses)[number], hasPolicy: boolean) {
    const box = await sandboxFor(agent);
    const flags = hasPolicy ? ["--policy", box.write("policy.json", "{}")] : [];
    const lose = () => {
      remove(box, names);
      return touch("after");
    };
    box.model.script(touch("before"), lose, { text: "Done." });
    if (way === "install") await box.run("turnscope", "install", agent.name, ...flags);
    const prefix = way === "run" ? ["turnscope", "run", "--quiet", ...flags, "--"] : [];
    const [command = "", ...args] = [...prefix, agent.command, ...agent.prompt("Go.")];
    const result = await box.run(command, ...args);
    const told = /nothing judged it.{0,300}|Plugin directory does not exist/.exec(
      box.model.calls.at(-1)?.body ?? "",
    );
    return { ...result, made: readdirSync(box.project).sort(), told: told?.[0] };
  }

  test.for(losses)("under a policy and $way, losing $lost blocks and says how to mend it", async (loss) => {
    const { made, told } = await loseMidway(loss, true);
    expect(made).toEqual([".git", "before"]);
    expect(told).toContain(losesPlugin(loss) ? "Plugin directory" : "To mend it");
  });

  test.for(losses)("with no policy and $way, losing $lost stops nothing", async (loss) => {
    const { stderr, ...result } = await loseMidway(loss, false);
    expect(result).toMatchObject({ code: 0, stdout: "Done.\n", made: [".git", "after", "before"] });
    if (losesPlugin(loss)) return;
    // `run` reports a lost journal, and Codex always narrates its work.
    expect(stderr.replace(/^(?:turnscope:|warning:| {2}and \d+ more) .*\n/gm, "")).not.toMatch(
      /fail|error|no such/i,
    );
  });

  test("a policy that was installed still holds once link.json is gone", async () => {
    const box = await sandboxFor(agent);
    const policy = box.write("policy.json", '{"allowedTools": []}');
    await box.run("turnscope", "install", agent.name, "--policy", policy);
    remove(box, /turnscope\/link\.json$/);
    box.model.script(touch("forbidden"), { text: "Done." });

    expect(await box.run(agent.command, ...agent.prompt("Go."))).toMatchObject({ stdout: "Done.\n" });
    expect(readdirSync(box.project)).toEqual([".git"]);
  });
});
