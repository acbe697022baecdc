import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, test } from "vitest";
import { skipCode } from "../../src/agents/pi/extension/redirect-decision.ts";
import { scratch, turnscope } from "./running.ts";

/** Nothing is started, so no upstream is contacted. */
function dryRun(args: string, files: Record<string, string> = {}, env = {}) {
  const home = scratch();
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(home, path)), { recursive: true });
    writeFileSync(join(home, path), text);
  }
  return turnscope(["run", "--dry-run", "--json", ...args.split(" ")], "", { HOME: home, ...env });
}

const OWN = "http://127.0.0.1:1/own";
const PROVIDER = {
  ".codex/config.toml": `model_provider = "own"\n[model_providers.own]\nbase_url = "${OWN}"`,
};
const login = (fields: object) => ({ ".codex/auth.json": JSON.stringify(fields) });

test.each([
  ["--proxy -- claude", {}, {}, { anthropic: "https://api.anthropic.com" }],
  ["--proxy -- claude", {}, { ANTHROPIC_BASE_URL: OWN }, { anthropic: OWN }],
  ["--proxy -- codex", PROVIDER, {}, { openai: OWN }],
  ["--proxy -- codex", login({ OPENAI_API_KEY: "dummy" }), {}, { openai: "https://api.openai.com/v1" }],
  ["--proxy -- codex", login({ tokens: {} }), {}, { openai: "https://chatgpt.com/backend-api/codex" }],
  [`--openai-base-url ${OWN} -- codex`, {}, {}, { openai: OWN }],
  [`--openai-base-url ${OWN} -- pi`, {}, {}, { openai: OWN }],
  ["-- claude", {}, {}, undefined],
])("run %s fronts only what the agent would have used (%#)", async (args, files, env, upstreams) => {
  const { stdout, stderr } = await dryRun(args, files, env);
  expect(stderr).toBe("");
  const plan = JSON.parse(stdout);
  expect(plan.upstreams).toEqual(upstreams);
  expect(plan.command.join()).not.toMatch(/\bTOKEN\b/);
});

test.each([
  ["--proxy -- claude", {}, { CLAUDE_CODE_USE_BEDROCK: "1" }, "CLAUDE_CODE_USE_BEDROCK"],
  ["--proxy -- claude", {}, { ANTHROPIC_BASE_URL: "http://me:hunter2@127.0.0.1:1" }, "without credentials"],
  [`--openai-base-url ${OWN} -- claude`, {}, {}, "--anthropic-base-url"],
  ["--proxy -- codex", {}, {}, "how Codex is logged in"],
  ["--proxy -- codex exec -c model_providers.own.base_url=x", PROVIDER, {}, "choose Codex's provider"],
  ["--proxy -- codex --profile work", PROVIDER, {}, "choose Codex's provider"],
  ["--proxy -- pi", {}, { TURNSCOPE_PI_REDIRECT: "on" }, "match, force or off"],
])("run %s is refused where it could misroute (%#)", async (args, files, env, words) => {
  const { code, stderr } = await dryRun(args, files, env);
  expect([code, stderr]).toEqual([2, expect.stringContaining(words)]);
  expect(stderr).not.toContain("hunter2");
});

test("Codex keeps its built-in provider, and the token stays out of its arguments", async () => {
  const { stdout } = await dryRun(`--openai-base-url ${OWN} -- codex`, {}, { OPENAI_PROJECT: "proj_1" });
  const { command, env } = JSON.parse(stdout);
  expect(command.join(" ")).not.toMatch(/model_provider|TOKEN/);
  expect(command).toContain('shell_environment_policy.set.OPENAI_PROJECT="proj_1"');
  expect(env.OPENAI_PROJECT).toBe("x-turnscope-token=TOKEN proj_1");
});

test("a rule about models is pointed out when there is no proxy", async () => {
  const policy = join(scratch(), "policy.json");
  writeFileSync(policy, '{"allowedModels": ["m"]}');
  expect((await dryRun(`--policy ${policy} -- pi`)).stderr).toContain("--proxy");
});

describe("pi's provider", () => {
  const upstreams = { openai: "https://Models.test:443/v1/" };
  const fronted = { provider: "p", id: "m", api: "openai-completions", baseUrl: "https://models.test/v1" };
  const far = { ...fronted, baseUrl: "https://models.test/v2" };
  const foreign = { ...fronted, api: "google-generative-ai" };

  test.each([
    ["match", fronted, [{ ...fronted, api: "openai-responses" }], undefined],
    ["match", fronted, [{ ...fronted, api: "openai-decisions" }], undefined],
    ["match", far, [], "upstream-mismatch"],
    ["match", fronted, [far], "provider-mixed-endpoints"],
    ["match", fronted, [foreign], "provider-mixed-endpoints"],
    ["force", far, [foreign], undefined],
    ["force", foreign, [], "unserviceable-api"],
    ["force", { ...fronted, api: "anthropic-messages" }, [], "unknown-upstream"],
    ["off", fronted, [], "disabled"],
    ["yes", fronted, [], "bad-mode"],
  ])("under %s (%#)", (mode, model, others, code) => {
    expect(skipCode(mode, { model, catalog: [model, ...others], upstreams })).toBe(code);
  });
});

test.each([
  [{}, "127.0.0.1"],
  [{ no_proxy: ".corp" }, ".corp,127.0.0.1"],
  [{ NO_PROXY: "*" }, "*"],
])("with %j, the agent reaches the gateway past any HTTP proxy", async (env, list) => {
  const { stdout } = await dryRun("--proxy -- claude", {}, env);
  expect(JSON.parse(stdout).env).toMatchObject({ NO_PROXY: list, no_proxy: list });
});
