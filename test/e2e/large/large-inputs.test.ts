/** A large input is read on a second thread. Blank lines make a recording large without changing what it says. */

import { spawnSync } from "node:child_process";
import { appendFileSync, cpSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { availableParallelism } from "node:os";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { builtInAgents } from "../../../src/agents/registry.ts";
import { createImport } from "../../../src/transcripts/importer.ts";
import { readPastSessions } from "../../../src/transcripts/past-reader.ts";
import { CLAUDE, CLI, CODEX, eventsOf, scratch, start, turnscope } from "../../cli/running.ts";
import { checkAtof } from "../../support/check-atof.ts";
import { recordings } from "../../support/recordings.ts";
import { tokensOf, tokensOfTruth } from "../../support/truth.ts";

const PADDING = `${" ".repeat(1023)}\n`.repeat(17 * 1024);
const ONE_LINE = expect.stringMatching(/^turnscope: [^\n]+\n$/);
const recording = (name) => recordings.find((candidate) => candidate.name.startsWith(name));
const contentOf = (path) => readFileSync(path, "utf8");
const hook = (payload) => `${JSON.stringify({ ts: 1.8e12, agent: "codex", payload })}\n`;
const nested = (depth) => "[".repeat(depth) + "]".repeat(depth);

function saved(content) {
  const path = join(scratch(), "hooks.jsonl");
  writeFileSync(path, content);
  return path;
}

/** Runs a command, and checks on how many threads. */
async function runOn(threads, args) {
  const { code, stdout, stderr } = await turnscope([...args, "--atof", "-", "--json"], "", {
    NODE_DEBUG: "worker",
  });
  expect(stderr.includes("created Worker")).toBe(threads === 2);
  return { code, stdout, summary: JSON.parse(stderr.match(/^\{"ok".*$/m)[0]) };
}

/** The result for `path` once it is large, which must be the same as while it was small. */
async function sameWhenLarge(path, args) {
  const small = await runOn(1, args);
  appendFileSync(path, `\n${PADDING}`);
  const large = await runOn(2, args);
  expect(large).toEqual(small);
  expect([large.code, checkAtof(large.stdout).violations]).toEqual([0, []]);
  return large;
}

test("long rows make short portions, so that few of them wait in memory", () => {
  const home = scratch();
  cpSync(recording("claude-code/01").home, home, { recursive: true });
  const transcript = readdirSync(home, { recursive: true }).find((file) => file.endsWith(".jsonl"));
  const row = (type, at, content) =>
    `${JSON.stringify({ type, uuid: `${type}${at}`, timestamp: 1.8e12 + at, message: { id: `m${at}`, content } })}\n`;
  const text = "word ".repeat(12_000);
  for (let at = 0; at < 100; at++) {
    appendFileSync(
      join(home, transcript),
      row("user", at, text) + row("assistant", at, [{ type: "text", text }]),
    );
  }
  const { plan } = createImport({ homes: { "claude-code": home }, exporters: [] }, builtInAgents);

  const sizes = [...readPastSessions(plan, builtInAgents)].map(
    ({ observations }) => JSON.stringify(observations).length,
  );

  expect(sizes.reduce((sum, size) => sum + size)).toBeGreaterThan(200 * text.length);
  expect(Math.max(...sizes)).toBeLessThan(3 * 2 ** 20);
});

describe.skipIf(availableParallelism() === 1)("on two threads", () => {
  test.each([[[]], [["--no-content"]], [["--mask", "echo \\w+"]]])(
    "every recording replays the same with %j",
    async (flags) => {
      const logs = recordings.map(({ directory }) => contentOf(join(directory, "hooks.jsonl")));
      const path = saved(
        [
          contentOf("fixtures/shapes/codex-torn.jsonl"),
          "\n",
          hook({ hook_event_name: "Stop" }),
          ...logs,
        ].join(""),
      );

      const { stdout, summary } = await sameWhenLarge(path, ["replay", path, ...flags]);

      expect(summary.problems.map(({ code }) => code)).toEqual(
        expect.arrayContaining(["broken_json", "no_session_id"]),
      );
      expect(stdout.includes("echo edit")).toBe(flags.length === 0);
    },
  );

  test.each(["pi/03-retry", "codex/02", "claude-code/02"])(
    "%s is joined and imported with the truth's tokens",
    async (name) => {
      const { directory, home, truth } = recording(name);
      const [log, copy] = [saved(contentOf(join(directory, "hooks.jsonl"))), scratch()];
      cpSync(home, copy, { recursive: true });
      const transcript = readdirSync(copy, { recursive: true }).find((file) => file.endsWith(".jsonl"));

      const joined = await sameWhenLarge(log, ["replay", log, "--agent-home", copy]);
      const imported = await sameWhenLarge(join(copy, transcript), ["import", "--agent-home", copy]);

      for (const { stdout } of [joined, imported]) {
        const usages = eventsOf(stdout).flatMap(({ metadata }) => metadata.usage ?? []);
        expect(tokensOf(usages)).toEqual(tokensOfTruth(truth.llm_calls));
      }
    },
  );

  test("--state carries on where the last run stopped", async () => {
    const [path, state] = [saved(contentOf(CODEX) + PADDING), scratch()];
    const first = await runOn(2, ["replay", path, "--state", state]);
    appendFileSync(path, contentOf(CLAUDE));
    const second = await runOn(2, ["replay", path, "--state", state]);
    expect([first.summary, second.summary]).toMatchObject([
      { hooks: 17, read_before: 0 },
      { hooks: 16, read_before: 17 },
    ]);

    const home = scratch();
    cpSync(recording("codex/02").home, home, { recursive: true });
    appendFileSync(
      join(
        home,
        readdirSync(home, { recursive: true }).find((file) => file.endsWith(".jsonl")),
      ),
      PADDING,
    );
    const args = ["import", "--agent-home", home, "--state", scratch()];
    expect((await runOn(2, args)).summary.scopes.llm).toBeGreaterThan(0);
    expect((await runOn(1, args)).summary.scopes.llm).toBe(0);
  });

  test("values too deep to be copied cost only their own records", async () => {
    const deep = (record) => `${JSON.stringify(record).replace('"DEEP"', nested(100_000))}\n`;
    const payload = { session_id: "s", hook_event_name: "x", deep: "DEEP" };
    const path = saved(
      deep({ kind: "turnscope.hook", ts: 1.8e12, agent: "codex", payload }) +
        deep({ ts: 1.8e12, agent: "codex", payload }) +
        contentOf(CODEX),
    );

    const { summary } = await sameWhenLarge(path, ["replay", path]);

    expect(summary).toMatchObject({ hooks: 18, cut: 1, problems: [{ code: "journal_damaged", count: 1 }] });
    expect(await runOn(2, ["replay", path, "--state", scratch()])).toMatchObject({
      code: 0,
      summary: { hooks: 18 },
    });
  });

  test("millions of bad lines are counted, not held", async () => {
    const path = saved("not a hook\n".repeat(3e6) + contentOf(CODEX));
    const { stdout } = await turnscope(["replay", path, "--json"], "", {
      NODE_OPTIONS: "--max-old-space-size=100",
    });
    expect(JSON.parse(stdout)).toMatchObject({ hooks: 17, skipped: 3e6 });
  });

  test("a secret is masked before it leaves the reader", async () => {
    const secret = ["ghp", "A1b2".repeat(9)].join("_");
    const path = saved(hook({ session_id: secret, hook_event_name: "UserPromptSubmit", prompt: secret }));
    const result = await sameWhenLarge(path, ["replay", path]);
    expect(result.summary.masked).toBe(2);
    expect(JSON.stringify(result)).not.toContain("A1b2");
  });

  test.runIf(process.platform === "linux")("a cap on the address space keeps it to one thread", () => {
    const command = [process.execPath, CLI, "replay", saved(contentOf(CODEX) + PADDING), "--json"];
    const { stdout, stderr } = spawnSync("prlimit", ["--as=8000000000", ...command], {
      env: { PATH: process.env.PATH, NODE_DEBUG: "worker" },
      encoding: "utf8",
    });
    expect([JSON.parse(stdout).hooks, stderr.includes("created Worker")]).toEqual([17, false]);
  });

  test("an input that cannot be read gives one line and exit 2", async () => {
    const path = saved(Buffer.from(contentOf(CODEX) + PADDING, "utf16le"));
    const result = await turnscope(["replay", path]);
    expect(result).toEqual({ code: 2, stdout: "", stderr: ONE_LINE });
    expect(result.stderr).toContain("UTF-16");
  });

  describe("a replay that is stopped early", () => {
    const longLog = () =>
      saved(
        Array.from({ length: 40_000 }, (_, at) =>
          hook({ session_id: `${at}`, hook_event_name: "UserPromptSubmit", prompt: "word ".repeat(100) }),
        ).join(""),
      );

    test("by a closed pipe gives one line", async () => {
      const { child, result } = start(["replay", longLog(), "--atof", "-"]);
      child.stdout.destroy();
      expect(await result).toMatchObject({ code: 1, stderr: ONE_LINE });
    });

    test("by Ctrl+C gives one line and a whole trace", async () => {
      const { child, result } = start(["replay", longLog(), "--atof", "-"]);
      // An unread pipe holds the replay up until the signal has come.
      child.stdout.once("data", () => {
        child.stdout.pause();
        child.kill("SIGINT");
        setImmediate(() => child.stdout.resume());
      });
      const { code, stdout, stderr } = await result;
      expect({ code, stderr, violations: checkAtof(stdout).violations }).toEqual({
        code: 130,
        stderr: ONE_LINE,
        violations: [],
      });
    });
  });
});
