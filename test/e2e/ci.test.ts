// The gates and the summary of `run`, with the real agents.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { AGENTS, CLAUDE_CODE, CODEX, codexAgent, PI } from "./support/agents.ts";
import { sandboxFor } from "./support/conversations.ts";
import type { Sandbox } from "./support/sandbox.ts";

/** A dollar for each output token, of which the mock's calls have 21, 22, 23 and so on. */
const PRICE = { input: 0, output: 1e6, cacheRead: 0, cacheWrite: 0 };
/** Its hooks tell of no model call. */
const OLD_CODEX = codexAgent("0.143.0");
const MODEL = "priced-by-test";

/** pi prices a call itself, and the others are priced by `--prices`. */
function chooseModel(box: Sandbox, price?: typeof PRICE): { flags: string[]; args: string[] } {
  const prices = price && { [MODEL]: { input: 0, output: price.output } };
  if (box.agent !== PI) {
    const flags = prices ? ["--prices", box.write("prices.json", JSON.stringify(prices))] : [];
    return { flags, args: ["--model", MODEL] };
  }
  const config = JSON.parse(readFileSync(join(box.home, ".pi/agent/models.json"), "utf8"));
  config.providers.mock.models = [{ id: MODEL, cost: price }];
  box.write(".pi/agent/models.json", JSON.stringify(config));
  return { flags: [], args: ["--model", MODEL] };
}

async function gated(box: Sandbox, flags: string[], args: string[]) {
  const file = join(box.home, "summary.json");
  const finished = await box.run(
    "turnscope",
    "run",
    "--summary",
    file,
    ...flags,
    "--",
    box.agent.command,
    ...args,
  );
  return { ...finished, summary: JSON.parse(readFileSync(file, "utf8")) };
}

const ROUNDS = 60;

function loop({ model, agent }: Sandbox): void {
  for (let round = 0; round < ROUNDS; round++) model.script({ tools: [agent.shell(`echo ${round}`)] });
}

describe.for([...AGENTS, OLD_CODEX])("$name $version", (agent) => {
  test("names blocked and failed calls, and a retry fails nothing", async () => {
    const box = await sandboxFor(agent);
    const rules = [{ name: "no-push", match: { command: "push" }, deny: "Open a pull request." }];
    const policy = ["--policy", box.write("policy.json", JSON.stringify({ rules }))];
    const steps = (...commands: string[]) => commands.map((command) => ({ tools: [agent.shell(command)] }));

    box.model.script({ status: 500 }, ...steps("echo push a"), { text: "Done." });
    const lenient = await gated(
      box,
      [...policy, "--fail-on", "error", "--max-cost", "5"],
      agent.prompt("Go."),
    );
    expect(lenient).toMatchObject({ code: 0, summary: { ok: true, blocked_calls: 1, failed_tools: 0 } });

    box.model.script(...steps("echo push a", "exit 3", "echo push b"), { text: "Done." });
    const strict = await gated(box, [...policy, "--fail-on", "blocked,error"], agent.prompt("Go."));
    expect(strict.code).toBe(1);
    expect(strict.summary).toMatchObject({
      error: "2 blocked calls (--fail-on blocked); 1 failed tool call (--fail-on error)",
      blocked: ["echo push a", "echo push b"].map((input) => ({ input, rule: "no-push" })),
      failed: [{ input: "exit 3" }],
      usage: { output_tokens: 24 + 25 + 26 + 27 },
    });
  });

  test("is ended, with what it started, once the cost is passed", async () => {
    const box = await sandboxFor(agent);
    const { flags, args } = chooseModel(box, PRICE);
    box.model.script({
      tools: [agent.shell("setsid sh -c 'echo $$ > pid; exec sleep 300' >/dev/null 2>&1 & sleep 0.3")],
    });
    loop(box);

    // The fourth call passes it.
    const { code, summary } = await gated(
      box,
      [...flags, "--max-cost", "80"],
      [...args, ...agent.prompt("Go.")],
    );

    expect(code).toBe(1);
    expect(summary.error).toContain("passed --max-cost 80");
    expect(summary.cost_usd).toBeGreaterThanOrEqual(90);
    expect(box.model.calls.length).toBeLessThan(ROUNDS / 4);
    const status = `/proc/${readFileSync(join(box.project, "pid"), "utf8").trim()}/status`;
    expect(existsSync(status) ? readFileSync(status, "utf8") : "zombie").toContain("zombie");
  });

  test("is ended at a call that has no price", async () => {
    const box = await sandboxFor(agent);
    loop(box);
    const { code, summary } = await gated(
      box,
      ["--max-cost", "80"],
      [...chooseModel(box).args, ...agent.prompt("Go.")],
    );
    expect(code).toBe(1);
    expect(summary).toMatchObject({
      error: expect.stringContaining("no known price"),
      unpriced: [{ model: MODEL }],
    });
    expect(box.model.calls.length).toBeLessThan(ROUNDS / 4);
  });

  test("is not charged for what its resumed session cost before", async () => {
    const box = await sandboxFor(agent);
    const { flags, args } = chooseModel(box, PRICE);
    box.model.script({ text: "One." }, { tools: [agent.shell("sleep 1")] }, { text: "Two." });
    await box.run(agent.command, ...args, ...agent.prompt("First."));
    const resumed = await gated(box, [...flags, "--max-cost", "45"], [...args, ...agent.resume("Second.")]);
    expect(resumed).toMatchObject({ code: 0, summary: { cost_usd: 22 + 23, llm_calls: 2 } });
  });
});

test("a subagent's calls count while it is still at work", async () => {
  const box = await sandboxFor(CLAUDE_CODE);
  const { flags, args } = chooseModel(box, PRICE);
  const input = {
    description: "Loop",
    prompt: "Loop.",
    subagent_type: "general-purpose",
    run_in_background: false,
  };
  box.model.script({ tools: [{ name: "Agent", input }] });
  loop(box);
  const { code, summary } = await gated(
    box,
    [...flags, "--max-cost", "80"],
    [...args, ...CLAUDE_CODE.prompt("Go.")],
  );
  expect({ code, subagents: summary.scopes.subagent }).toEqual({ code: 1, subagents: 1 });
  expect(box.model.calls.length).toBeLessThan(ROUNDS / 4);
});

test.for([
  [CLAUDE_CODE, 'exec claude --no-session-persistence "$@"'],
  [OLD_CODEX, 'exec codex "$@" --ephemeral'],
] as const)("a wrapper that hides the transcript gets no free pass: %#", async ([agent, script]) => {
  const box = await sandboxFor(agent);
  const wrapper = box.write("wrapper", `#!/bin/sh\n${script}\n`);
  await box.run("chmod", "+x", wrapper);
  loop(box);
  const flags = ["--agent", agent.name, "--max-cost", "80"];
  const { code, stderr } = await box.run("turnscope", "run", ...flags, "--", wrapper, ...agent.prompt("Go."));
  expect(code).toBe(1);
  expect(stderr).toContain("in no hook and no transcript\nturnscope: the agent was ended");
});

test("without its transcript, Codex keeps to a cost, and cannot be checked for failed commands", async () => {
  const box = await sandboxFor(CODEX);
  const wrapper = box.write("wrapper", '#!/bin/sh\nexec codex "$@" --ephemeral\n');
  await box.run("chmod", "+x", wrapper);
  box.model.script({ tools: [CODEX.shell("exit 3")] }, { text: "Done." });
  const flags = ["--agent", "codex", "--max-cost", "5", "--fail-on", "error", "--json"];
  const { stderr } = await box.run("turnscope", "run", ...flags, "--", wrapper, ...CODEX.prompt("Go."));
  expect(JSON.parse(stderr.trim().split("\n").at(-1) as string)).toMatchObject({
    exit_code: 1,
    error: "1 unchecked tool call (--fail-on error)",
    usage: { output_tokens: 21 + 22 },
  });
});
