import { appendFileSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { CLAUDE, CODEX, eventsOf, PI, scratch, turnscope } from "../../cli/running.ts";
import { recordings } from "../../support/recordings.ts";
import { tokensOf, tokensOfTruth } from "../../support/truth.ts";

function daily(...extra) {
  const folder = scratch();
  const atof = join(folder, "trace.jsonl");
  return {
    path: (name) => join(folder, name),
    run: (args, stdin) => turnscope(["replay", "--state", join(folder, "state"), ...extra, ...args], stdin),
    toAtof: ["--atof", atof],
    atof: () => readFileSync(atof, "utf8"),
  };
}

const whole = async (...args) => (await turnscope(["replay", ...args, "--atof", "-"])).stdout;
const linesOf = (path) => readFileSync(path, "utf8").split(/(?<=\n)/);

test.each([CLAUDE, CODEX, PI, "fixtures/shapes/claude-bare.jsonl"])(
  "%s, read as it grows, gives the same bytes",
  async (log) => {
    const { path, run, toAtof, atof } = daily();
    const text = readFileSync(log, "utf8");
    const third = Math.ceil(text.length / 3);
    for (const start of [0, third, 2 * third, text.length]) {
      appendFileSync(path("hooks.jsonl"), text.slice(start, start + third));
      expect((await run([path("hooks.jsonl"), ...toAtof])).code).toBe(0);
    }
    expect(atof()).toBe(await whole(log));
  },
);

test("parts, and then the same parts joined and compressed, count once", async () => {
  const { path, run, toAtof, atof } = daily();
  const lines = linesOf(PI);
  await run(["-", ...toAtof], lines.slice(0, 20).join(""));
  await run(["-", ...toAtof], lines.slice(20, 40).join(""));
  writeFileSync(path("all.gz"), gzipSync(lines.join("")));
  expect((await run([path("all.gz"), ...toAtof])).stderr).toContain("Read before: 40 records");
  expect(atof()).toBe(await whole(PI));
});

test("a session's tree is printed whole by the run in which it ends", async () => {
  const { run } = daily();
  const lines = linesOf(CODEX);
  expect(await run(["-"], lines.slice(0, 9).join(""))).toMatchObject({
    stdout: "",
    stderr: expect.stringContaining("Still open: 1"),
  });
  expect((await run(["-"], lines.slice(9).join(""))).stdout).toBe(
    (await turnscope(["replay", CODEX])).stdout,
  );
});

test("with transcripts, each model call is sent once", async () => {
  const { home, directory, truth } = recordings.find(({ name }) => name === "claude-code/06-subagents");
  const { run, toAtof, atof } = daily("--agent-home", home);
  const lines = linesOf(join(directory, "hooks.jsonl"));
  for (let start = 0; start < lines.length; start += 13)
    await run(["-", ...toAtof], lines.slice(start, start + 13).join(""));
  const calls = eventsOf(atof()).filter(({ metadata }) => metadata.usage);
  expect(calls).toHaveLength(truth.llm_calls.length);
  expect(tokensOf(calls.map(({ metadata }) => metadata.usage))).toEqual(tokensOfTruth(truth.llm_calls));
});

test("a run that fails moves neither the state nor the ATOF file", async () => {
  const { run, toAtof, atof } = daily();
  const lines = linesOf(CODEX);
  await run(["-", ...toAtof], lines.slice(0, 5).join(""));
  expect((await run([CODEX, ...toAtof, "--html", "/dev/null/page.html"])).code).toBe(1);
  expect((await run([CODEX, ...toAtof])).code).toBe(0);
  expect(atof()).toBe(await whole(CODEX));
});

test("a damaged state is refused rather than forgotten", async () => {
  const { run, path } = daily();
  await run([CODEX]);
  writeFileSync(path("state/replay/state.json"), "{");
  expect((await run([CODEX])).stderr).toContain("is damaged");
});
