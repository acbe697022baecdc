import { spawnSync } from "node:child_process";
import { existsSync, readdirSync } from "node:fs";
import { delimiter, join } from "node:path";
import { expect, test, vi } from "vitest";
import { project, shell } from "../recovery/project.ts";
import { CLI, eventsOf, scratch, start } from "./running.ts";

const PATH_WITHOUT_PI = process.env.PATH.split(delimiter)
  .filter((folder) => !existsSync(join(folder, "pi")))
  .join(delimiter);

function verify(cwd: string, plan: unknown, ...flags: string[]) {
  const input = typeof plan === "string" ? plan : JSON.stringify(plan);
  const env = { PATH: PATH_WITHOUT_PI, HOME: scratch() };
  return spawnSync(process.execPath, [CLI, "verify", "-", ...flags], { cwd, env, input, encoding: "utf8" });
}

test("prints each result and the untested items, and exits 1 for a failure", () => {
  const { root, write } = project({ state: "good" });
  write({ state: "bad\n" });
  const checks = [
    shell("fine", "true"),
    shell("old", "exit 3"),
    shell("new", "cat state; grep -q good state"),
  ];
  expect(verify(root, { checks, untested: ["the release build"] }, "--base", "main")).toMatchObject({
    status: 1,
    stdout: `passed       fine
preexisting  old: exit code 3; it fails on the base too
failed       new: exit code 1; it passes on the base
  | bad
untested     the release build
`,
  });
});

test("a preexisting failure exits 0, and a plan may have a BOM and CRLF", () => {
  const plan = JSON.stringify({ checks: [shell("z", "exit 1"), shell("a", "true")] }, null, 2);
  const { status, stdout } = verify(
    project().root,
    `\ufeff${plan.replaceAll("\n", "\r\n")}`,
    "--base=HEAD",
    "--json",
  );
  expect(status).toBe(0);
  expect(JSON.parse(stdout)).toMatchObject({
    checks: [
      { id: "z", result: "preexisting" },
      { id: "a", result: "passed" },
    ],
    untested: [],
  });
});

test("unusable input exits 2 with its reason, and runs nothing", () => {
  const { root } = project();
  const first = shell("first", "touch ran");
  for (const [reason, plan, ...flags] of [
    [/checks\[1\]\.args\[1\]: It names the candidate/, { checks: [first, shell("b", `ls ${root}`)] }],
    [/not valid JSON/, '{"checks": [,]}'],
    [/a plan's limit/, " ".repeat(2 ** 20 + 1)],
    [/The base nope is not a commit/, { checks: [first] }, "--base", "nope"],
    [/such as 90s/, { checks: [first] }, "--check-timeout", "10"],
    [/need --repair pi/, { checks: [first] }, "--max-repairs", "2"],
    [/need --repair pi/, { checks: [first] }, "--state", "state"],
    [/need --atof/, { checks: [first] }, "--attr", "a=b"],
    [/Cannot find pi/, { checks: [first] }, "--repair", "pi"],
  ]) {
    expect(verify(root, plan, ...flags)).toMatchObject({
      status: 2,
      stdout: "",
      stderr: expect.stringMatching(reason),
    });
  }
  expect(existsSync(join(root, "ran"))).toBe(false);
});

test.each([[[]], [["--json"]]])("a check's output is masked and inert, with %j", (flags) => {
  const secret = ["ghp", "aB3".repeat(12)].join("_");
  const plan = { checks: [shell("a\u001b[2J", `printf '\\033]0;x\\007 ${secret} seen'; exit 1`)] };
  const { stdout } = verify(project().root, plan, ...flags);
  expect(stdout).toContain("seen");
  expect(stdout).not.toContain(secret);
  expect(stdout).not.toContain("\u001b");
});

test("with an output flag, the checks are traced", () => {
  const plan = { checks: [shell("unit", "exit 3")] };
  const { status, stdout, stderr } = verify(project().root, plan, "--base=HEAD", "--atof", "-");
  const ends = eventsOf(stdout).filter(({ scope_category }) => scope_category === "end");
  expect(ends.map(({ name, metadata }) => [name, metadata.outcome, metadata.exit_code]).slice(0, 3)).toEqual([
    ["check unit", "error", 3],
    ["base check unit", "error", 3],
    ["verify", "ok", undefined],
  ]);
  expect([status, stderr]).toEqual([0, expect.stringMatching(/^preexisting +unit/)]);
});

test.each(["SIGINT", "SIGHUP"] as const)("a %s that arrives twice still removes the base", async (signal) => {
  const { root, git, write } = project({ "check.sh": 'touch "$1"; sleep 600' });
  write({ "check.sh": "exit 1" });
  const [began, TMPDIR] = [join(scratch(), "began"), scratch()];
  const { child, result } = start(["verify", "-", "--base=HEAD"], { PATH: PATH_WITHOUT_PI, TMPDIR }, root);
  child.stdin.end(JSON.stringify({ checks: [shell("a", `sh check.sh ${began}`)] }));
  await vi.waitUntil(() => existsSync(began), 30_000);
  child.kill(signal);
  // As npm passes on the terminal's Ctrl+C, and a shell its hang-up. Two that are sent at once count as one.
  setTimeout(() => child.kill(signal), 2);
  await result;
  expect([readdirSync(TMPDIR), git("worktree", "list").trim().split("\n").length]).toEqual([[], 1]);
});
