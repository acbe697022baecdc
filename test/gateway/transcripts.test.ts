import { appendFileSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { afterEach, expect, it, vi } from "vitest";
import { memoryExporter, renderTree } from "../../src/index.ts";
import { scratch, turnscope } from "../cli/running.ts";
import { checkAtof } from "../support/check-atof.ts";
import { hookLogs, trace } from "../support/recordings.ts";
import { drawTrees, expectTokens, tokensOf, tokensOfTruth, visibleCalls } from "../support/truth.ts";
import { embedded, PATIENCE, served } from "./support/gateways.ts";
import { linesIn } from "./support/hooks.ts";

afterEach(() => {
  vi.useRealTimers();
  vi.unstubAllEnvs();
});

it.each(hookLogs)("$title posted live gives the tree of a replay with its transcripts", async (log) => {
  vi.useFakeTimers({ toFake: ["Date", "setInterval", "clearInterval"], now: new Date(log.hooks[0].ts) });
  const memory = memoryExporter();
  const gateway = embedded({ exporters: [memory], transcripts: log.home });
  for (const hook of log.hooks) {
    // The gateway's own timer runs as it would have during the recording.
    vi.advanceTimersByTime(Math.max(0, Date.parse(hook.ts) - Date.now()));
    await gateway.post(hook);
  }
  await gateway.close();
  expect(gateway.diagnostics).toEqual([]);
  expectTokens(memory, visibleCalls(log));
  const replayed = await trace(log.hooks, { transcripts: log.home, timers: false });
  expect(drawTrees(memory, renderTree)).toBe(drawTrees(replayed, renderTree));
});

const simple = hookLogs.find(({ name }) => name === "claude-code/01-simple-tool");
const untilStop = simple.hooks.slice(
  0,
  simple.hooks.findIndex(({ payload }) => payload.hook_event_name === "Stop") + 1,
);

/** The recording's transcript in a new home, without its last reply, which `finish` adds. */
function unfinishedHome() {
  const home = scratch();
  const name = /projects\/.*/.exec(simple.hooks[0].payload.transcript_path)?.[0] as string;
  const rows = readFileSync(join(simple.home, name), "utf8").split(/(?<=\n)/);
  const last = rows.findLastIndex((row) => JSON.parse(row).type === "assistant");
  mkdirSync(dirname(join(home, name)), { recursive: true });
  writeFileSync(join(home, name), rows.slice(0, last).join(""));
  return { home, finish: () => appendFileSync(join(home, name), rows.slice(last).join("")) };
}

const endsOf = (atof: string, role: string) =>
  linesIn(atof).filter(
    ({ scope_category, metadata }) => scope_category === "end" && metadata.scope_role === role,
  );

function expectEveryCallOnce(atof: string): void {
  const usages = endsOf(atof, "llm").map(({ metadata }) => metadata.usage);
  expect(usages).toHaveLength(visibleCalls(simple).length);
  expect(tokensOf(usages)).toEqual(tokensOfTruth(visibleCalls(simple)));
}

it("takes in the rows that land after Stop, and ends the run with no further hook", async () => {
  vi.useFakeTimers({ toFake: ["Date", "setInterval", "clearInterval"], now: new Date(simple.hooks[0].ts) });
  const { home, finish } = unfinishedHome();
  const atof = join(scratch(), "trace.jsonl");
  const gateway = embedded({ atof, transcripts: home });
  await gateway.post(...untilStop);
  vi.advanceTimersByTime(500);
  expect(gateway.stats().scopes.run).toBe(0);
  finish();
  vi.advanceTimersByTime(5000);
  await gateway.flush();
  expect(endsOf(atof, "run").map(({ metadata }) => [metadata.outcome, metadata.inferred])).toEqual([
    ["ok", undefined],
  ]);
  expectEveryCallOnce(atof);
});

it.each(["--content", "--no-content"])(
  "reads on after kill -9 with %s, and the journal needs no home",
  async (flag) => {
    const { home, finish } = unfinishedHome();
    const [state, atof] = [scratch(), join(scratch(), "trace.jsonl")];
    const args = ["--state", state, "--atof", atof, "--agent-home", home, flag];
    const first = await served(args);
    await first.post(...untilStop);
    const journal = join(state, "journal", `${"0".repeat(16)}.jsonl`);
    await expect.poll(() => readFileSync(journal, "utf8"), PATIENCE).toContain("llm.end");
    await first.stop("SIGKILL");
    finish();
    expect(await (await served(args)).stop()).toMatchObject({ code: 0, stderr: "Stopped after 0 hooks\n" });
    expectEveryCallOnce(atof);
    expect(checkAtof(readFileSync(atof, "utf8")).violations).toEqual([]);
    expect((await turnscope(["replay", state, "--atof", "-"])).stdout).toBe(readFileSync(atof, "utf8"));
  },
);

it("reads the agents' own homes by default, but not for a host's callers", async () => {
  vi.stubEnv("CLAUDE_CONFIG_DIR", simple.home);
  const calls = [];
  for (const options of [{}, { authenticate: () => ({}) }, { authenticate: () => ({}), transcripts: true }]) {
    const gateway = embedded({ transcripts: undefined, ...options });
    await gateway.post(...simple.hooks);
    await gateway.close();
    calls.push(gateway.stats().scopes.llm);
  }
  expect(calls).toEqual([2, 0, 2]);
});
