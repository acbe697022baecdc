import { readFileSync } from "node:fs";
import { createServer, type Socket } from "node:net";
import { join } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import {
  AGENTS,
  CLAUDE_CODE,
  CODEX,
  codexAgent,
  OLD_PI,
  PI,
  piAgent,
  type RealAgent,
} from "./support/agents.ts";
import { sandboxFor, talkTo } from "./support/conversations.ts";
import type { Sandbox } from "./support/sandbox.ts";
import { expectModelCalls, readTrace, type Trace, valuesOf } from "./support/traces.ts";

const traceFile = (box: Sandbox): string => join(box.home, "trace.jsonl");

/** `--proxy` takes Codex's and Claude Code's own endpoint, which is the mock. pi's must be named. */
function launchOf(box: Sandbox, ...more: string[]): string[] {
  const named = ["--anthropic-base-url", box.modelUrl, "--openai-base-url", `${box.modelUrl}/v1`];
  const proxy = box.agent.name === "pi" ? named : ["--proxy"];
  return ["run", "--atof", traceFile(box), ...proxy, ...more, "--", box.agent.command];
}

const ask = (box: Sandbox, ...flags: string[]) =>
  box.run("turnscope", ...launchOf(box, ...flags), ...box.agent.prompt("Go."));

const marksOf = ({ text }: Trace, name: string) =>
  text
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line))
    .filter((event) => event.kind === "mark" && event.name === name);

/** The proxy alone asks for no compression. */
const wereProxied = ({ model }: Sandbox): boolean[] =>
  model.calls.map(({ headers }) => headers["accept-encoding"] === "identity");

function edit(box: Sandbox, path: string, change: (text: string) => string): void {
  box.write(path, change(readFileSync(join(box.home, path), "utf8")));
}

describe.for([...AGENTS, OLD_PI, piAgent("1.11.0", "openai-responses")])("$name $version (%#)", (agent) => {
  test("each request is one scope in its turn, with its status and first token", async () => {
    const box = await sandboxFor(agent);
    // Codex then sends a request again with no hook to show it.
    if (agent === CODEX)
      edit(box, ".codex/config.toml", (text) => text.replace("max_retries = 0", "max_retries = 1"));
    box.model.script({ status: 500 }, { tools: [agent.shell("true")] }, { text: "Done." });
    expect(await ask(box)).toMatchObject({ code: 0, stdout: "Done.\n" });

    const trace = readTrace(traceFile(box));
    const calls = trace.all("llm");
    expectModelCalls(trace, box.model.calls);
    expect(wereProxied(box)).toEqual([true, true, true]);
    expect(valuesOf(calls, "http_status")).toEqual([500, 200, 200]);
    expect(valuesOf(calls, "time_to_first_token_ms")).toEqual([
      undefined,
      expect.any(Number),
      expect.any(Number),
    ]);
    expect(valuesOf(calls, "turn_seq")).toEqual(agent.name === "pi" ? [0, 1, 2] : [0, 0, 0]);
    expect(trace.all("run")).toMatchObject([{ metadata: { outcome: "ok", llm_retries: 1 } }]);
    expect(trace.all("session")).toHaveLength(1);
    for (const { path, headers } of box.model.calls) {
      expect(JSON.stringify([path, headers])).not.toMatch(/x-turnscope|\/token\//);
      expect(headers["x-api-key"] ?? headers.authorization).toContain("dummy");
    }
    expect(trace.text).not.toContain("dummy");
  });
});

test.for(AGENTS)("$name: a refused model call never leaves, and is a mark", async (agent) => {
  const box = await sandboxFor(agent);
  const deny = "Use a smaller model.";
  const policy = box.write("policy.json", JSON.stringify({ rules: [{ model: ".", deny }] }));
  const { stdout, stderr } = await ask(box, "--policy", policy);
  expect(stdout + stderr).toContain(deny);
  expect(box.model.calls).toEqual([]);
  const trace = readTrace(traceFile(box));
  expect(marksOf(trace, "model_refused")[0]).toMatchObject({
    metadata: { turn_seq: 0, details: { reason: deny } },
  });
  expect(trace.all("llm")).toEqual([]);
});

test.for(AGENTS)("$name: the user's HTTP proxy gets no request that is meant for ours", async (agent) => {
  const box = await sandboxFor(agent);
  const theirs = createServer();
  const connected = vi.fn((socket: Socket) => socket.destroy());
  const url = await box.network.host(theirs.on("connection", connected));
  onTestFinished(() => void theirs.close());
  Object.assign(box.env, { HTTP_PROXY: url, http_proxy: url, CLAUDE_CODE_MAX_RETRIES: "0" });
  box.model.script({ text: "Done." });
  expect(await ask(box)).toMatchObject({ code: 0, stdout: "Done.\n" });
  expect(connected).not.toHaveBeenCalled();
});

test("Claude Code's endpoint may be in its settings", async () => {
  const box = await sandboxFor(CLAUDE_CODE);
  box.write(".claude/settings.json", JSON.stringify({ env: { ANTHROPIC_BASE_URL: box.modelUrl } }));
  box.model.script({ text: "Done." });
  expect(await ask(box)).toMatchObject({ code: 0 });
  expect(wereProxied(box)).toEqual([true]);
});

describe.for([CODEX, codexAgent("0.143.0")])("Codex $version's built-in provider", (agent) => {
  async function withBuiltIn(): Promise<Sandbox> {
    const box = await sandboxFor(agent);
    edit(box, ".codex/config.toml", (text) =>
      text.replace('model_provider = "mock"', `openai_base_url = "${box.modelUrl}/v1"`),
    );
    box.write(".codex/auth.json", JSON.stringify({ OPENAI_API_KEY: "stored-dummy" }));
    return box;
  }

  test.for([undefined, "proj_own"])("keeps its key, its endpoint and the project %s", async (project) => {
    const box = await withBuiltIn();
    box.env.OPENAI_PROJECT = project;
    const tools = [true, false].map((login) => ({
      name: "exec_command",
      input: { cmd: `printenv OPENAI_PROJECT > project-${login}`, login },
    }));
    box.model.script({ tools }, { text: "Done." });
    expect(await ask(box)).toMatchObject({ code: 0, stdout: "Done.\n" });
    expect(wereProxied(box)).toEqual([true, true]);
    const { authorization, "openai-project": sent } = box.model.calls[0]?.headers ?? {};
    expect([authorization, sent]).toEqual(["Bearer stored-dummy", project]);
    for (const name of ["project-true", "project-false"]) {
      expect(readFileSync(join(box.project, name), "utf8").trim()).toBe(project ?? "");
    }
    expectModelCalls(readTrace(traceFile(box)), box.model.calls);
  });

  // The terminal interface and the apps resume this way, with the provider that the thread was begun with.
  test.for([true, false])(
    "a thread resumes the other way when it began with proxy: %s",
    async (isProxied) => {
      const box = await withBuiltIn();
      const [through, direct] = [["turnscope", ...launchOf(box)], ["codex"]];
      const [[command, ...args], later] = isProxied ? [through, direct] : [direct, through];
      box.model.script({ text: "First answer." }, { text: "Second answer." });
      const { stdout } = await box.run(command, ...args, "exec", "--json", "Go.");
      const threadId = JSON.parse(stdout.split("\n")[0]).thread_id;

      const codex = talkTo(box, [...later, "app-server"]);
      await codex.say(
        { id: 1, method: "initialize", params: { clientInfo: { name: "test", version: "1" } } },
        '"id":1',
      );
      await codex.say({ id: 2, method: "thread/list", params: { sourceKinds: ["exec"] } }, threadId);
      await codex.say({ id: 3, method: "thread/resume", params: { threadId } }, '"id":3,"result"');
      const input = [{ type: "text", text: "Again." }];
      await codex.say({ id: 4, method: "turn/start", params: { threadId, input } }, "turn/completed");
      await codex.end();
      expect(wereProxied(box)).toEqual([isProxied, !isProxied]);
      expect(box.model.calls[1]?.body).toContain("First answer.");
    },
  );
});

/** Adds a provider at another path of the mock, and one with a model at each. */
async function withProviders(agent: RealAgent): Promise<Sandbox> {
  const box = await sandboxFor(agent);
  edit(box, ".pi/agent/models.json", (text) => {
    const { mock } = JSON.parse(text).providers;
    const baseUrl = mock.baseUrl.replace(box.modelUrl, `${box.modelUrl}/elsewhere`);
    const mixed = { ...mock, models: [...mock.models, { id: "far", baseUrl }] };
    return JSON.stringify({ providers: { mock, mixed, other: { ...mock, baseUrl } } });
  });
  return box;
}
const decisionsOf = (trace: Trace) =>
  marksOf(trace, "model_redirect").map(({ metadata }) => metadata.reason ?? metadata.details.outcome);

describe.for([PI, OLD_PI])("pi $version's redirect", (agent) => {
  test("is decided for each model, and holds over a reload and a new session", async () => {
    const box = await withProviders(agent);
    const reloader = `export default (pi) => pi.registerCommand("again", { handler: (_, context) => context.reload() });`;
    box.write(".pi/agent/extensions/reloader.js", reloader);
    const pi = talkTo(box, ["turnscope", ...launchOf(box), "--model", "other/mock-model", "--mode", "rpc"]);
    const select = (provider: string) => ({ type: "set_model", provider, modelId: "mock-model" });
    const reload = { type: "prompt", message: "/again" };
    for (const command of [{ type: "get_state" }, select("mixed"), select("mock"), reload]) {
      await pi.say(command, `"command":"${command.type}"`);
      box.model.script({ text: "Done." });
      await pi.say({ type: "prompt", message: "Go." }, "agent_settled");
    }
    await pi.say({ type: "new_session" }, '"command":"new_session"');
    await pi.say(select("mock"), '"command":"set_model"');
    box.model.script({ text: "Done." });
    await pi.say({ type: "prompt", message: "Go." }, "agent_settled");
    await pi.end();

    const trace = readTrace(traceFile(box));
    expect(decisionsOf(trace).slice(0, 3)).toEqual([
      "upstream-mismatch",
      "provider-mixed-endpoints",
      "redirect",
    ]);
    expect(wereProxied(box)).toEqual([false, false, true, true, true]);
    expectModelCalls(trace, box.model.calls);
    expect(valuesOf(trace.all("llm"), "turn_seq")).toEqual([0, 1, 2, 3, 0]);
  });
});

test.for([
  ["force", "other", "redirect", true],
  ["off", "mock", "disabled", false],
] as const)("pi's redirect obeys %s", async ([mode, provider, decision, isProxied]) => {
  const box = await withProviders(PI);
  box.env.TURNSCOPE_PI_REDIRECT = mode;
  box.model.script({ text: "Done." });
  await box.run("turnscope", ...launchOf(box), "--model", `${provider}/mock-model`, "-p", "Go.");
  expect([decisionsOf(readTrace(traceFile(box))), wereProxied(box)]).toEqual([[decision], [isProxied]]);
});

test("a pi that a tool starts has its requests in its subagent", async () => {
  const box = await sandboxFor(PI);
  box.model.script(
    { tools: [PI.shell("pi -p Inner </dev/null")] },
    { text: "Inner done." },
    { text: "Done." },
  );
  expect(await ask(box)).toMatchObject({ code: 0 });
  const trace = readTrace(traceFile(box));
  expect(wereProxied(box)).toEqual([true, true, true]);
  expectModelCalls(trace, box.model.calls);
  expect(trace.all("llm").map(({ parent }) => parent?.role)).toEqual(["turn", "subagent", "turn"]);
});
