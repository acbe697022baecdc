import { readdirSync, readFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { describe, expect, test } from "vitest";
import { AGENTS, CLAUDE_CODE, CODEX, claudeCodeAgent, codexAgent, OLD_PI } from "./support/agents.ts";
import { expectConversation, holdConversation, sandboxFor } from "./support/conversations.ts";
import { condaProgram } from "./support/programs.ts";
import type { Sandbox } from "./support/sandbox.ts";
import { awaitTrace, expectModelCalls, readTrace, valuesOf } from "./support/traces.ts";

test.for([...AGENTS, OLD_PI])(
  "traces $name $version through a retry, a failure and an interrupt",
  async (agent) => {
    const box = await sandboxFor(agent);
    const file = join(box.home, "trace.jsonl");

    await holdConversation(box, ["turnscope", "run", "--atof", file, "--", agent.command]);

    expectConversation(readTrace(file), box);
    for (const [path, content] of Object.entries(agent.setup(box.modelUrl).files)) {
      expect(readFileSync(join(box.home, path), "utf8")).toContain(content);
    }
  },
);

describe.for(AGENTS)("$name", (agent) => {
  test("fires each hook once beside an install, and takes the session's counters over from it", async () => {
    const box = await sandboxFor(agent);
    const [installed, own] = [join(box.home, "installed.jsonl"), join(box.home, "own.jsonl")];
    await box.run("turnscope", "install", agent.name, "--atof", installed);
    box.model.script({ text: "One." }, { text: "Two." }, { text: "Three." });

    await box.run(agent.command, ...agent.prompt("First."));
    await awaitTrace(installed, 1);
    const run = await box.run(
      "turnscope",
      "run",
      "--json",
      "--atof",
      own,
      "--",
      agent.command,
      ...agent.resume("Second."),
    );
    await box.run(agent.command, ...agent.resume("Third."));

    expect(JSON.parse(run.stderr.trim().split("\n").at(-1) as string)).toMatchObject({
      ok: true,
      repeats: 0,
      atof: own,
    });
    expect(valuesOf(readTrace(own).all("turn"), "turn_seq")).toEqual([1]);
    const trace = await awaitTrace(installed, 2);
    expect(valuesOf(trace.all("turn"), "turn_seq")).toEqual([0, 2]);
    expect(trace.text).not.toContain("Second.");
  });

  test("labels sessions, and says where the default trace is", async () => {
    const box = await sandboxFor(agent);
    await box.run("git", "remote", "add", "origin", "git@example.invalid:team/shop.git");
    box.model.script({ tools: [agent.shell("true")] }, { text: "Done." });
    const labels = ["--repository", "--attr", 'team=Zoë\'s $HOME "crew"'];

    const { stderr } = await box.run(
      "turnscope",
      "run",
      ...labels,
      "--",
      agent.command,
      ...agent.prompt("Go."),
    );

    expect(stderr).toMatch(/1 session, 1 run, \d turns?, 2 model calls, 1 tool call/);
    const trace = readTrace(/^ATOF: (.*)$/m.exec(stderr)?.[1] as string);
    const metadata = { team: 'Zoë\'s $HOME "crew"', "vcs.repository.name": "shop" };
    expect([...trace.all("session"), ...trace.all("tool")]).toMatchObject([{ metadata }, { metadata }]);
  });
});

test.for([codexAgent("0.143.0"), claudeCodeAgent("2.1.157")])(
  "$name $version, the oldest that doctor passes, is traced",
  async (agent) => {
    const box = await sandboxFor(agent);
    const file = join(box.home, "trace.jsonl");
    box.model.script({ tools: [agent.shell("exit 3")] }, { text: "Done." });

    await box.run("turnscope", "run", "--atof", file, "--", agent.command, ...agent.prompt("Go."));

    const trace = readTrace(file);
    expect(trace.all("run")).toMatchObject([
      { metadata: { outcome: "ok", failed_tools: 1, hook_event_name: "Stop" } },
    ]);
    expectModelCalls(trace, box.model.calls);
  },
);

test("Codex 0.143.0 is traced when an override follows its subcommand", async () => {
  const box = await sandboxFor(codexAgent("0.143.0"));
  const file = join(box.home, "trace.jsonl");
  box.model.script({ text: "Done." });

  await box.run(
    "turnscope",
    "run",
    "--atof",
    file,
    "--",
    "codex",
    "exec",
    "-c",
    'model_reasoning_effort="low"',
    "Go.",
  );

  expect(readTrace(file).all("run")).toHaveLength(1);
  expect(box.model.calls[0]?.body).toContain('"effort":"low"');
});

const note = (name: string) => ({ hooks: [{ type: "command", command: `touch ${name}` }] });

test("Claude Code still runs the user's hooks, from its settings and from --settings", async () => {
  const box = await sandboxFor(CLAUDE_CODE);
  box.write(".claude/settings.json", JSON.stringify({ hooks: { Stop: [note("from-file")] } }));
  box.model.script({ text: "Done." });
  const flag = ["--settings", JSON.stringify({ hooks: { Stop: [note("from-flag")] } })];

  const { stderr } = await box.run("turnscope", "run", "--", "claude", ...flag, "-p", "Go.");

  expect(stderr).toContain("1 session, 1 run, 1 turn");
  expect(readdirSync(box.project)).toEqual([".git", "from-file", "from-flag"]);
});

function enableSandbox(box: Sandbox): void {
  box.write(".claude/settings.json", JSON.stringify({ sandbox: { enabled: true, failIfUnavailable: true } }));
  const programs = [condaProgram("bubblewrap", "0.11.1", "bwrap"), condaProgram("socat", "1.8.1.3")];
  box.env.PATH = [box.env.PATH, ...programs.map(dirname)].join(delimiter);
}

test("Claude Code's hooks reach the socket with its sandbox on", async () => {
  const box = await sandboxFor(CLAUDE_CODE);
  const file = join(box.home, "trace.jsonl");
  enableSandbox(box);
  const read = { name: "Read", input: { file_path: box.write("../project/notes", "A line.") } };
  box.model.script({ tools: [read] }, { text: "Done." });

  await box.run("turnscope", "run", "--atof", file, "--", "claude", "-p", "Go.");

  expect(valuesOf(readTrace(file).all("tool"), "hook_event_name")).toEqual(["PostToolUse"]);
});

test("Codex's hooks reach the socket with its sandbox on", async () => {
  const box = await sandboxFor(CODEX);
  const file = join(box.home, "trace.jsonl");
  box.model.script({ tools: [CODEX.shell("true")] }, { text: "Done." });

  await box.run("turnscope", "run", "--atof", file, "--", "codex", "exec", "--sandbox", "read-only", "Go.");

  expect(valuesOf(readTrace(file).all("turn"), "hook_event_name").at(-1)).toBe("Stop");
});

test("Codex still runs the user's hooks, from its files and from -c", async () => {
  const box = await sandboxFor(CODEX);
  box.write(".codex/hooks.json", JSON.stringify({ hooks: { Stop: [note("from-file")] } }));
  box.model.script({ text: "Done." });
  const flag = ["-c", 'hooks.Stop=[{hooks=[{type="command",command="touch from-flag"}]}]'];
  const codex = ["codex", "exec", ...flag, "--dangerously-bypass-hook-trust", "Go."];

  const { stderr } = await box.run("turnscope", "run", "--atof", "../trace.jsonl", "--", ...codex);

  expect(stderr).toContain("1 session, 1 run, 1 turn");
  expect(readTrace(join(box.project, "../trace.jsonl")).all("turn")[0]?.metadata.hook_event_name).toBe(
    "Stop",
  );
  expect(readdirSync(box.project)).toEqual([".git", "from-file", "from-flag"]);
});
