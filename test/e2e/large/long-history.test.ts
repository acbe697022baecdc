import { appendFileSync, mkdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { scratch, turnscope } from "../../cli/running.ts";
import { embedded, PATIENCE, served } from "../../gateway/support/gateways.ts";
import { claude, linesIn } from "../../gateway/support/hooks.ts";
import { checkAtof } from "../../support/check-atof.ts";

/** A session of `replies` runs, each with one call, and the hooks of the run that follows them. */
function longSession(replies: number) {
  const home = scratch();
  const transcript_path = join(home, "projects/p/s.jsonl");
  mkdirSync(dirname(transcript_path), { recursive: true });
  function converse(promptId: string, at: number): void {
    const row = (type: string, offset: number, message: object): string =>
      `${JSON.stringify({ type, promptId, sessionId: "s", uuid: type + promptId, timestamp: new Date(at + offset), message })}\n`;
    const content = [{ type: "text", text: "word ".repeat(2000) }];
    const usage = { input_tokens: 10, output_tokens: 2000 };
    const reply = { id: promptId, model: "m", role: "assistant", stop_reason: "end_turn", content, usage };
    appendFileSync(
      transcript_path,
      row("user", 0, { role: "user", content: "Go" }) + row("assistant", 1, reply),
    );
  }
  for (let index = 0; index < replies; index++) converse(`old-${index}`, Date.now() - 1e7 + index * 1000);
  const hook = (name: string, more = {}) => claude("s", name, { prompt_id: "new", transcript_path, ...more });
  const tool = { tool_name: "Bash", tool_use_id: "t", tool_input: { command: "echo private" } };
  return {
    home,
    hooks: [hook("UserPromptSubmit", { prompt: "Go" }), hook("PreToolUse", tool), hook("PostToolUse", tool)],
    reply: () => converse("new", Date.now()),
  };
}

function expectWhole(atof: string, replies: number): void {
  const ends = (role: string) =>
    linesIn(atof)
      .filter(({ scope_category, metadata }) => scope_category === "end" && metadata.scope_role === role)
      .map(({ metadata }) => metadata);
  expect(ends("run").map(({ run_seq }) => run_seq)).toEqual([...Array(replies + 1).keys()]);
  expect(ends("llm")).toHaveLength(replies + 1);
  expect(ends("tool")).toMatchObject([{ run_seq: replies, outcome: "ok" }]);
  expect(ends("session")).toMatchObject([{ total_usage: { output_tokens: 2000 * (replies + 1) } }]);
  expect(checkAtof(readFileSync(atof, "utf8")).violations).toEqual([]);
}

it("fills in a short history without reading it again after a restart", async () => {
  const { home, hooks } = longSession(5);
  const gateway = embedded({ transcripts: home });
  await gateway.post(hooks[0]);
  await gateway.post(hooks[1]);
  await gateway.close({ keepOpen: true });
  const later = embedded({ transcripts: false, state: gateway.state });
  await later.close();
  expect(gateway.stats().scopes.llm + later.stats().scopes.llm).toBe(5);
});

it("answers hooks while it fills in a long history", async () => {
  const { home, hooks, reply } = longSession(600);
  const atof = join(scratch(), "trace.jsonl");
  const gateway = embedded({ transcripts: home, atof });
  await gateway.post(...hooks);
  reply();
  expect(gateway.stats().scopes.llm).toBeLessThan(300);

  await expect.poll(() => gateway.stats().scopes.llm, PATIENCE).toBeGreaterThanOrEqual(600);
  await gateway.close();

  expect(gateway.diagnostics).toEqual([]);
  expectWhole(atof, 600);
  expect((await turnscope(["replay", gateway.state, "--atof", "-"])).stdout).toBe(readFileSync(atof, "utf8"));
});

it.each([false, true])("loses nothing when it is stopped midway, with keepOpen %s", async (keepOpen) => {
  const { home, hooks, reply } = longSession(600);
  const options = { transcripts: home, atof: join(scratch(), "trace.jsonl"), state: scratch() };
  const gateway = embedded(options);
  await gateway.post(...hooks);
  reply();
  await gateway.close({ keepOpen });
  expect(gateway.stats().scopes.llm < 600).toBe(keepOpen);
  await embedded(options).close();
  expectWhole(options.atof, 600);
});

it.each(["--content", "--no-content"])(
  "loses and repeats nothing when killed twice midway, with %s",
  async (flag) => {
    const { home, hooks, reply } = longSession(1500);
    const [state, atof] = [scratch(), join(scratch(), "trace.jsonl")];
    const args = ["--state", state, "--atof", atof, "--agent-home", home, flag];
    for (const posted of [hooks, []]) {
      const gateway = await served(args);
      onTestFinished(() => void gateway.child.kill("SIGKILL"));
      const before = readFileSync(atof, "utf8").split("\n").length;
      await gateway.post(...posted);
      if (posted.length > 0) reply();
      await expect
        .poll(() => readFileSync(atof, "utf8").split("\n").length, PATIENCE)
        .toBeGreaterThan(before + 200);
      await gateway.stop("SIGKILL");
      expect(readFileSync(atof, "utf8")).not.toContain("Bash");
    }

    const last = await served(args);
    await expect.poll(() => readFileSync(atof, "utf8").includes("old-1499"), PATIENCE).toBe(true);
    expect(await last.stop()).toMatchObject({ code: 0 });

    expectWhole(atof, 1500);
    expect((await turnscope(["replay", state, "--atof", "-"])).stdout).toBe(readFileSync(atof, "utf8"));
  },
);

it("drops the content of held hooks when it starts again without content", async () => {
  const { home, hooks, reply } = longSession(100);
  const options = { transcripts: home, atof: join(scratch(), "trace.jsonl"), state: scratch() };
  const gateway = embedded(options);
  await gateway.post(...hooks);
  reply();
  await gateway.close({ keepOpen: true });
  await embedded({ ...options, content: false }).close();
  expectWhole(options.atof, 100);
  expect(readFileSync(options.atof, "utf8")).not.toContain("echo private");
});
