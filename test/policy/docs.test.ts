// The examples of docs/policy.md, taken from the page itself.
import { readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { describe, expect, test } from "vitest";
import { compileRules, createPolicy, readPolicyFile } from "../../src/api/policy.ts";
import { scratch, turnscope } from "../cli/running.ts";

const PAGE = readFileSync("docs/policy.md", "utf8");
const blocksOf = (language: string): string[] =>
  [...PAGE.matchAll(/^```(\w+)\n(.*?)^```/gms)]
    .filter((block) => block[1] === language)
    .map((block) => block[2]);
const [TOOL_RULES, MODEL_RULES] = blocksOf("json");

function saved(text: string, name = "policy.json"): string {
  const path = join(scratch(), name);
  writeFileSync(path, text);
  return path;
}
const policyOf = (text: string) => createPolicy(compileRules(readPolicyFile(saved(text))));

const REFUSED = [
  "rm -rf x",
  "cd . && rm -rf x",
  "rm -fr x",
  "rm -r -f x",
  "rm -f -R x",
  "rm --force --recursive x",
  "rm x -rf",
  "sudo rm -rf x",
  "/bin/rm -rf x",
  "\\rm\t-rf x",
  "ls\nrm -rf x",
  "rm \\\n  -rf x",
  "true;rm -rf x",
  "(rm -rf x)",
  "ls | xargs rm -rf",
  "find . -exec rm -rf {} +",
  "bash -c 'rm -rf x'",
];
const UNTOUCHED = [
  "rm x",
  "rm -f my-report",
  "rm --force --verbose x",
  "rm x && ls -R",
  "rm x\ngrep -r y .",
  "git rm -r --cached x",
  "docker run --rm image ls -R",
  "terraform -chdir=x plan",
  "pnpm test",
  "ls ~/.npm /tmp",
  "git commit -m 'Drop npm for good'",
];
const REWRITTEN = {
  "npm test": "pnpm test",
  "cd x && npm i; npm test": "cd x && pnpm i; pnpm test",
  "ls\n  npm test": "ls\n  pnpm test",
};

describe.for([
  { agent: "pi", program: "pi", tool: "bash", large: "claude-opus-5-6", small: "claude-haiku-4-5" },
  { agent: "codex", program: "codex", tool: "Bash", large: "gpt-5.5-pro", small: "gpt-5.5" },
  {
    agent: "claude-code",
    program: "claude",
    tool: "Bash",
    large: "claude-opus-5-6",
    small: "claude-sonnet-5-6",
  },
])("$agent", ({ agent, program, tool, large, small }) => {
  test("`run` takes each file without a warning", async () => {
    const proxy = ["--proxy", "--openai-base-url", "http://127.0.0.1:1/v1"];
    expect(blocksOf("json")).toHaveLength(2);
    for (const flags of [[saved(TOOL_RULES)], [saved(MODEL_RULES), ...proxy]]) {
      const result = await turnscope(["run", "--dry-run", "--policy", ...flags, "--", program], "", {
        HOME: scratch(),
      });
      expect(result).toMatchObject({ code: 0, stderr: "" });
    }
  });

  test("the rules about tools do what the page says", async () => {
    const policy = policyOf(TOOL_RULES);
    const judge = (command: string) => policy.judge({ agent, sessionId: "s", tool, input: { command } });
    for (const command of REFUSED)
      expect(await judge(command), command).toMatchObject({ rule: "no-recursive-rm" });
    for (const command of UNTOUCHED) expect(await judge(command), command).toEqual({ decision: "allow" });
    for (const [given, command] of Object.entries(REWRITTEN)) {
      expect(await judge(given)).toMatchObject({ input: { command } });
    }
  });

  test("so does the rule about models", async () => {
    const judge = (model: string) => policyOf(MODEL_RULES).judgeModel({ agent, sessionId: "s", model });
    expect([await judge(large), await judge(small)]).toMatchObject([
      { decision: "deny" },
      { decision: "allow" },
    ]);
  });
});

test("the example in code keeps a session to each agent's reading tools", async () => {
  const code = blocksOf("ts")[0]
    .replace(/"turnscope\/(\w+)"/g, (_, entry) => JSON.stringify(resolve("src/api", `${entry}.ts`)))
    .replace('"policy.json"', JSON.stringify(saved(TOOL_RULES)))
    .replace("{ policy }", `{ policy, transcripts: false, state: ${JSON.stringify(scratch())} }`);
  const example = saved(`${code}export { gateway, policy, readOnly };`, "example.ts");
  const { gateway, policy, readOnly } = await import(example);
  await gateway.close();
  readOnly.add("s");
  const calls = ["pi read", "claude-code Read", "pi write", "claude-code Edit", "codex apply_patch"];
  const verdicts = calls.map((call) => {
    const [agent, tool] = call.split(" ");
    return policy.judge({ agent, sessionId: "s", tool, input: {} });
  });
  const decisions = (await Promise.all(verdicts)).map(({ decision }) => decision);
  expect(decisions).toEqual(["allow", "allow", "deny", "deny", "deny"]);
});
