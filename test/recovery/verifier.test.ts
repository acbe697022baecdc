import { existsSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { BaseError, verify } from "../../src/api/recovery.ts";
import { scratch } from "../cli/running.ts";
import { project, shell } from "./project.ts";

const resultsOf = ({ checks }) => Object.fromEntries(checks.map(({ id, result }) => [id, result]));
const node = (id: string, ...args: string[]) => ({ id, command: process.execPath, args, baseEligible: true });

test("judges the working tree as it is, and the base apart from it", async () => {
  const { root, git, write } = project({ "pkg/old": "bad", "pkg/new": "good", "pkg/fixed": "bad" });
  write({ "pkg/new": "bad", "pkg/fixed": "good", "pkg/untracked": "" });
  const log = join(scratch(), "log");
  const before = [git("status", "--porcelain"), git("worktree", "list")];
  const checks = [
    shell("where", `pwd >> ${log}`),
    shell("only here", `pwd >> ${log}; grep -q good old`, false),
    ...["old", "new", "fixed"].map((file) => shell(file, `grep -q good ${file}`)),
  ];
  const report = await verify({ checks, untested: ["release"] }, { cwd: join(root, "pkg"), base: "main" });

  expect(Object.entries(resultsOf(report))).toEqual([
    ["where", "passed"],
    ["only here", "failed"],
    ["old", "preexisting"],
    ["new", "failed"],
    ["fixed", "passed"],
  ]);
  expect(report.untested).toEqual(["release"]);
  const places = readFileSync(log, "utf8").trim().split("\n");
  expect(places).toEqual([
    join(root, "pkg"),
    join(root, "pkg"),
    expect.stringMatching(/base-\w+\/repo\/pkg$/),
  ]);
  expect(existsSync(dirname(dirname(places[2])))).toBe(false);
  expect([git("status", "--porcelain"), git("worktree", "list")]).toEqual(before);
});

test("without a base, nothing is preexisting", async () => {
  const report = await verify({ checks: [shell("a", "exit 1")] }, { cwd: project().root });
  expect(report).toMatchObject({ checks: [{ result: "failed", exitCode: 1 }], untested: [] });
});

test("a base that cannot run a check proves nothing", async () => {
  const { root, write } = project({
    ".gitignore": "node_modules\ndata\n",
    "uses-dependency.cjs": "require('dependency'); process.exit(1)",
    "uses-data.cjs": "require('fs').readFileSync('data'); process.exit(1)",
    "wrapper.sh": "./node_modules/tool",
    "slow.sh": "sleep 60",
  });
  write({ "new.cjs": "process.exit(1)", "node_modules/dependency.js": "", data: "", "slow.sh": "exit 1" });
  write({ "wrapper.sh": "exit 1" });
  const checks = [
    { id: "no program", command: "no-such-program", baseEligible: true },
    node("new script", "new.cjs"),
    node("no script", "absent.cjs"),
    shell("silent new script", `${process.execPath} new.cjs 2>/dev/null`),
    node("dependency", "uses-dependency.cjs"),
    node("data", "uses-data.cjs"),
    shell("tool", "sh wrapper.sh"),
    { ...shell("timeout", "sh slow.sh"), timeoutMs: 500 },
  ];
  const report = await verify({ checks }, { cwd: root, base: "HEAD" });
  for (const check of report.checks) {
    expect(check).toMatchObject({
      result: "failed",
      reason: expect.stringMatching(/the base (could not|has no)/),
    });
  }
  expect(report.checks).toHaveLength(checks.length);
});

test("an earlier check sets the base up for a later one", async () => {
  const { root } = project();
  const checks = [shell("install", "echo 'exit 1' > tool.sh"), shell("unit", "sh tool.sh")];
  const report = await verify({ checks }, { cwd: root, base: "HEAD" });
  expect(resultsOf(report)).toEqual({ install: "passed", unit: "preexisting" });
});

test("the environment does not lead the base back to the candidate", async () => {
  const { root, git, write } = project({ state: "good" });
  write({ state: "bad" });
  git("add", ".");
  vi.stubEnv("PROJECT", root);
  vi.stubEnv("GIT_INDEX_FILE", join(root, ".git/index"));
  onTestFinished(() => void vi.unstubAllEnvs());
  const checks = [shell("a", 'test -z "$PROJECT" || cd "$PROJECT"; grep -q good state')];
  const report = await verify({ checks }, { cwd: root, base: "HEAD" });
  expect(report.checks).toMatchObject([{ result: "failed", base: { exitCode: 0 } }]);
  expect(git("status", "--porcelain")).toBe("M  state\n");
});

test("a base that is led back to the candidate proves nothing", async () => {
  const { root, git, write } = project({ state: "good", "lib.cjs": "" });
  const outside = scratch();
  symlinkSync(join(root, "state"), join(root, "link"));
  git("add", ".");
  git("commit", "--quiet", "--message=link");
  write({ state: "bad", "lib.cjs": "throw new Error('new')" });
  writeFileSync(join(root, "tool"), "#!/bin/sh\nexit 1", { mode: 0o700 });
  symlinkSync(join(root, "tool"), join(outside, "linked-tool"));
  symlinkSync(join(root, "lib.cjs"), join(outside, "installed.js"));
  vi.stubEnv("PATH", `${outside}:${process.env.PATH}`);
  vi.stubEnv("NODE_PATH", outside);
  onTestFinished(() => void vi.unstubAllEnvs());
  const checks = [
    { id: "program", command: "linked-tool", baseEligible: true },
    shell("script", "true && linked-tool"),
    shell("file", "grep -q good link"),
    node("install", "-e", "require('installed')"),
  ];
  const report = await verify({ checks }, { cwd: root, base: "HEAD" });
  const doubted = { result: "failed", reason: expect.stringContaining("reached the candidate") };
  expect(report.checks).toMatchObject(checks.map(() => doubted));
});

test("the base is not put inside the candidate, where tools would find the candidate's files above it", async () => {
  const { root, write } = project();
  write({ "tmp/.keep": "" });
  const log = join(scratch(), "log");
  vi.stubEnv("TMPDIR", join(root, "tmp"));
  onTestFinished(() => void vi.unstubAllEnvs());
  await verify({ checks: [shell("a", `pwd > ${log}; exit 1`)] }, { cwd: root, base: "HEAD" });
  expect(readFileSync(log, "utf8")).not.toContain(root);
});

test("no shell reads a check", async () => {
  const { root } = project();
  const checks = [
    { id: "args", command: "echo", args: ["$HOME; touch made"] },
    { id: "command", command: "touch made" },
  ];
  expect((await verify({ checks }, { cwd: root })).checks).toMatchObject([
    { result: "passed", output: "$HOME; touch made\n" },
    { result: "failed", ending: "unstarted", reason: expect.stringContaining("belong in args") },
  ]);
  expect(existsSync(join(root, "made"))).toBe(false);
});

test("a timeout fails a check that ignores SIGTERM, and only the end of long output is kept", async () => {
  const checks = [
    { ...shell("hangs", "trap '' TERM; sleep 600 & wait"), timeoutMs: 50 },
    shell("leaves a child", "sleep 600 & seq 100000"),
  ];
  const [hangs, loud] = (await verify({ checks }, { cwd: project().root })).checks;
  expect(hangs).toMatchObject({ result: "failed", ending: "timeout", exitCode: null });
  expect(loud.result).toBe("passed");
  expect(loud.output.endsWith("99999\n100000\n")).toBe(true);
  expect(loud.output.length).toBeLessThan(20_000);
});

test("cancelling a check on the base removes the base", async () => {
  const { root, git, write } = project({ "check.sh": 'pwd > "$1"; sleep 600' });
  write({ "check.sh": "exit 1" });
  const log = join(scratch(), "log");
  const cancellation = new AbortController();
  const options = { cwd: root, base: "HEAD", signal: cancellation.signal };
  const verifying = verify({ checks: [shell("a", `sh check.sh ${log}`)] }, options);
  await vi.waitUntil(() => existsSync(log) && readFileSync(log, "utf8"), 30_000);
  cancellation.abort();
  await expect(verifying).rejects.toThrow(/abort/);
  expect(existsSync(readFileSync(log, "utf8").trim())).toBe(false);
  expect(git("worktree", "list").trim().split("\n")).toHaveLength(1);
});

test.each(["no-such-branch", "--help", ""])("the base %j is refused before any check runs", async (base) => {
  const { root } = project();
  await expect(verify({ checks: [shell("a", "touch ran")] }, { cwd: root, base })).rejects.toThrow(BaseError);
  expect(existsSync(join(root, "ran"))).toBe(false);
});
