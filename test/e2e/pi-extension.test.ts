import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { OLD_PI, PI } from "./support/agents.ts";
import { sandboxFor, talkTo } from "./support/conversations.ts";
import type { ModelCall } from "./support/mock-model.ts";
import { awaitTrace, expectModelCalls, readTrace, valuesOf } from "./support/traces.ts";

const RELOADER = `export default (pi) => pi.registerCommand("again", { handler: (_, context) => context.reload() });`;

/** Starts pi the way that subagent extensions do. */
const DELEGATOR = `import { execFile } from "node:child_process";
export default (pi) => pi.registerTool({
  name: "delegate", label: "Delegate", description: "Delegates.",
  parameters: { type: "object", properties: { task: { type: "string" } } },
  execute: (_, { task }) => new Promise((resolve) => {
    const args = [process.argv[1], "--no-session", "-p", task];
    execFile(process.execPath, args, (_, text) => resolve({ content: [{ type: "text", text }] })).stdin.end();
  }),
});`;

describe.for([PI, OLD_PI])("pi $version", (agent) => {
  test("with two copies loaded, a reload continues the session and a new one ends it", async () => {
    const box = await sandboxFor(agent);
    const file = join(box.home, "trace.jsonl");
    await box.run("turnscope", "install", "pi", "--atof", file);
    await box.run(
      "cp",
      "-r",
      join(box.home, ".pi/agent/extensions/turnscope"),
      join(box.home, ".pi/agent/extensions/copy"),
    );
    box.write(".pi/agent/extensions/reloader.js", RELOADER);
    box.model.script(
      { tools: [agent.shell("true")] },
      { text: "One." },
      { text: "Two." },
      { text: "Three." },
    );

    const pi = talkTo(box, ["pi", "--mode", "rpc"]);
    await pi.say({ type: "prompt", message: "First." }, "agent_settled");
    await pi.say({ type: "prompt", message: "/again" }, '"command":"prompt"');
    await pi.say({ type: "prompt", message: "Second." }, "agent_settled");
    await pi.say({ type: "bash", command: "echo typed" }, '"command":"bash"');
    await pi.say({ type: "new_session" }, '"command":"new_session"');
    await pi.say({ type: "prompt", message: "Third." }, "agent_settled");
    await pi.end();

    const trace = await awaitTrace(file, 2);
    expect(trace.all("session").map(({ output }) => output?.reason)).toEqual(["new", "quit"]);
    expect(valuesOf(trace.all("run"), "run_seq")).toEqual([0, 1, 0]);
    expect(valuesOf(trace.all("turn"), "turn_seq")).toEqual([0, 1, 2, 0]);
    expect(trace.all("tool").map(({ name }) => name)).toEqual(["bash", "user_bash"]);
    expect(trace.text).toContain('"reason":"reload"');
    expect(trace.text.match(/"name":"agent_end"/g)).toHaveLength(3);
    expectModelCalls(trace, box.model.calls);
  });

  test.for(["run", "install"])(
    "under %s, each pi that a tool starts is that tool's subagent",
    async (way) => {
      const box = await sandboxFor(agent);
      const file = join(box.home, "trace.jsonl");
      box.write(".pi/agent/extensions/delegator.js", DELEGATOR);
      const child = ({ body }: ModelCall) => ({
        text: body.includes("Count apples.") ? "Apples: 3." : "Pears: 4.",
      });
      const tools = [
        agent.shell('pi --no-session -p "Count apples."'),
        { name: "delegate", input: { task: "Count pears." } },
      ];
      box.model.script({ tools }, child, child, { text: "Seven." });

      if (way === "install") await box.run("turnscope", "install", "pi", "--atof", file);
      if (way === "install") await box.run("pi", "-p", "Count fruit.");
      else await box.run("turnscope", "run", "--atof", file, "--", "pi", "-p", "Count fruit.");

      const trace = await awaitTrace(file, 1);
      const subagents = trace
        .all("subagent")
        .map(({ parent, input, output, metadata }) => [
          parent?.name,
          input?.prompt,
          output?.answer,
          metadata.outcome,
        ]);
      expect(subagents.sort()).toEqual([
        ["bash", "Count apples.", "Apples: 3.", "ok"],
        ["delegate", "Count pears.", "Pears: 4.", "ok"],
      ]);
      expect(trace.all("llm").map(({ parent }) => parent?.role)).toEqual([
        "turn",
        "subagent",
        "subagent",
        "turn",
      ]);
      expect(valuesOf(trace.all("turn"), "turn_seq")).toEqual([0, 1]);
      const output_tokens = box.model.calls.reduce((sum, { tokens }) => sum + (tokens?.output ?? 0), 0);
      expect(trace.all("run")).toMatchObject([{ metadata: { total_usage: { output_tokens } } }]);
    },
  );

  test("replay reads what --mode json prints", async () => {
    const box = await sandboxFor(agent);
    box.model.script(
      { status: 500 },
      { tools: [agent.shell("echo hi"), agent.shell("exit 3")] },
      { text: "Done." },
    );
    const { stdout } = await box.run("pi", "--mode", "json", "Go.");
    writeFileSync(join(box.project, "printed.jsonl"), stdout);

    const replay = await box.run("turnscope", "replay", "printed.jsonl", "--atof", "trace.jsonl", "--json");

    expect(JSON.parse(replay.stdout)).toMatchObject({ ok: true, skipped: 0 });
    const trace = readTrace(join(box.project, "trace.jsonl"));
    expect(trace.all("run")).toMatchObject([
      { input: { prompt: "Go." }, metadata: { outcome: "ok", attempts: 2 } },
    ]);
    expect(valuesOf(trace.all("turn"), "attempt_index")).toEqual([0, 1, 1]);
    expect(valuesOf(trace.all("tool"), "outcome")).toEqual(["ok", "error"]);
    expectModelCalls(trace, box.model.calls);
  });
});
