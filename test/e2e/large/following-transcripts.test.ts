import { execFileSync } from "node:child_process";
import { rmSync, symlinkSync } from "node:fs";
import { join, relative } from "node:path";
import * as fc from "fast-check";
import { describe, expect, test, vi } from "vitest";
import { parseTime } from "../../../src/core/time.ts";
import { createNormalizer } from "../../../src/index.ts";
import { damagedLog, SETTINGS } from "../../support/damage.ts";
import { expectInvariants } from "../../support/invariants.ts";
import { hookLogs, ingestAll, trace } from "../../support/recordings.ts";
import { expectTokens, tokensOf, tokensOfTruth, visibleCalls } from "../../support/truth.ts";
import { changedHome, filesIn, logOf, rowsOf } from "../../transcripts/homes.ts";
import { live, shape } from "../../transcripts/live.ts";

describe.each(hookLogs)("$title", (log) => {
  const replayed = () => trace(log.hooks, { transcripts: log.home });

  test.each([0, 150])("gives the replayed tree while its files grow, %i ms late", async (lag) => {
    const expected = shape(await replayed());
    expect(shape(await live(log, lag))).toEqual(expected);
  });

  test.each([
    ["are rounded down to the second", (at) => at - (at % 1e6)],
    ["are 100 ms late", (at) => at + 1e5],
  ])("counts every token when its hooks' times %s", async (_, change) => {
    const traced = await trace(
      log.hooks.map((hook) => ({ ...hook, ts: change(parseTime(hook.ts)) })),
      { transcripts: log.home },
    );
    expectInvariants(traced.events);
    expectTokens(traced, visibleCalls(log));
    if (log.agent !== "pi") expect(traced.stats.scopes).toEqual((await replayed()).stats.scopes);
  });
});

// pi's hooks name no run, so only their times join them with the transcript.
describe.each(hookLogs.filter(({ agent }) => agent !== "pi"))("$title, joined by ids", (log) => {
  const replayed = () => trace(log.hooks, { transcripts: log.home });

  test("counts every token when its hooks have no times", async () => {
    const untimed = log.hooks.map((hook, at) => ({ ...hook, ts: 946684800000 + at, timeInferred: true }));
    const traced = await trace(untimed, { transcripts: log.home });
    expectInvariants(traced.events);
    expectTokens(traced, visibleCalls(log));
    expect(traced.ends("run")).toHaveLength((await replayed()).ends("run").length);
  });

  test("gives the same tree when its hooks are on a later clock", async () => {
    const later = log.hooks.map((hook) => ({ ...hook, ts: parseTime(hook.ts) + 86_400e6 }));
    const traced = await trace(later, { transcripts: log.home });
    expectTokens(traced, visibleCalls(log));
    // Only its time places a compaction, or a script's call that never ran.
    if (!/claude-code\/04|codex\/1[17]/.test(log.name))
      expect(shape(traced)).toEqual(shape(await replayed()));
  });
});

test.each([4, 9, 30, 60])(
  "pi's rows do not overtake posts that stall for three seconds from hook %i on",
  async (first) => {
    const log = logOf("pi/05-queued/native");
    const stalled = await live(log, 0, log.hooks, (index) => (index < first ? 0 : 3000));
    vi.useRealTimers();
    expect(shape(stalled)).toEqual(shape(await trace(log.hooks, { transcripts: log.home })));
  },
);

test("pi's prompt, written in the millisecond in which a slow turn starts, makes no run of its own", async () => {
  const log = logOf("pi/01-simple/native");
  const promptAt = rowsOf(filesIn(log.home)[0]).find(({ message }) => message?.role === "user").timestamp;
  const first = log.hooks.findIndex(({ payload }) => payload.type === "turn_start");
  const hooks = log.hooks.with(first, { ...log.hooks[first], ts: parseTime(promptAt) + 500 });
  expect((await trace(hooks, { transcripts: log.home })).stats.scopes).toMatchObject({ run: 1, turn: 2 });
});

test("the transcript proves that a stop held, so the run ends without waiting for silence", async () => {
  const log = logOf("claude-code/01");
  const { beforeShutdown } = await live(log, 110, log.hooks.slice(0, -1));
  const run = beforeShutdown.find(({ start }) => start.role === "run");
  expect(run.metadata).toMatchObject({ outcome: "ok", inferred: undefined });
  expect(tokensOf([run.metadata.total_usage])).toEqual(tokensOfTruth(log.truth.llm_calls));
});

test.each(["claude-code/02", "codex/02", "pi/02-parallel/hooks", "pi/02-parallel/native"].map(logOf))(
  "$title: a gap in the hooks is filled from the transcript",
  async (log) => {
    const { length } = log.hooks;
    // pi's hooks name no run, so they find their place again at a turn's start.
    const isBack = ({ payload }, at) =>
      at >= 0.7 * length &&
      (log.agent !== "pi" || (payload.hook_event_name ?? payload.type) === "turn_start");
    const hooks = [...log.hooks.slice(0, length / 5), ...log.hooks.slice(log.hooks.findIndex(isBack))];
    const traced = await trace(hooks, {
      transcripts: log.home,
    });
    expectInvariants(traced.events);
    expectTokens(traced, log.truth.llm_calls);
    expect(traced.ends("run")).toHaveLength(log.truth.prompts);
    const outcomes = traced.ends("tool").map(({ start, metadata }) => [start.toolCallId, metadata.outcome]);
    expect(outcomes.sort()).toEqual(log.truth.tools.map(({ id, outcome }) => [id, outcome]));
  },
);

test.each(["claude-code/09", "codex/09"].map(logOf))(
  "$name: a log that begins at a resume leaves out the history",
  async (log) => {
    const resumed = log.hooks.slice(log.hooks.findIndex(({ payload }) => payload.source === "resume"));
    expectTokens(
      await trace(resumed, { transcripts: log.home }),
      log.truth.llm_calls.filter(({ prompt }) => prompt > 0),
    );
  },
);

test("pi, resumed at once under another normalizer, does not take the earlier life's rows again", async () => {
  const log = logOf("pi/09-sessions/native");
  const resume = log.hooks.findIndex(
    ({ payload }) => payload.type === "session_start" && payload.reason === "resume",
  );
  const first = createNormalizer({ exporters: [] });
  ingestAll(first, log.hooks.slice(0, resume));
  // Only the counters are passed on.
  const { closed, ...snapshot } = first.snapshot();
  const restore = {
    ...snapshot,
    closed: closed.map((memory) => ({ ...memory, recent: { newer: [], generation: 0 } })),
  };
  expectTokens(
    await trace(log.hooks.slice(resume), { transcripts: log.home, restore }),
    log.truth.llm_calls.slice(6),
  );
});

test("damaged hooks joined with their transcripts keep the invariants, and count no response twice", async () => {
  await fc.assert(
    fc.asyncProperty(damagedLog, async ({ log, hooks }) => {
      const traced = await trace(hooks(), { transcripts: log().home });
      expectInvariants(traced.events);
      expect(traced.stats.diagnostics.internal_error).toBeUndefined();
      const responses = traced.ends("llm").flatMap(({ metadata }) => metadata.response_id ?? []);
      expect(responses).toEqual([...new Set(responses)]);
    }),
    SETTINGS,
  );
});

test("pi's hooks cannot be joined without times, and the trace says so", async () => {
  const log = logOf("pi/03-retry/native");
  const untimed = log.hooks.map((hook, at) => ({ ...hook, ts: 946684800000 + at, timeInferred: true }));
  const traced = await trace(untimed, { transcripts: log.home });
  expect(traced.diagnostics).toMatchObject([{ message: expect.stringContaining("no times") }]);
  expectTokens(traced, log.truth.llm_calls);
});

describe("a transcript_path is untrusted", () => {
  const log = logOf("claude-code/01");
  const [real] = filesIn(log.home);

  test.each([
    ["missing", () => {}, "it does not exist"],
    ["a link out of the home", (path) => symlinkSync(real, path), "it is outside the agent's home"],
    ["a named pipe", (path) => execFileSync("mkfifo", [path]), "it is not a regular file"],
    [
      "a way out by ..",
      (_, home) => `${home}/projects/${relative(join(home, "projects"), real)}`,
      "it does not exist",
    ],
  ])("%s: the trace says why, and the hooks' tree stands", async (_, plant, reason) => {
    const home = changedHome(log);
    const [path] = filesIn(home);
    rmSync(path);
    const named = plant(path, home);
    const transcript_path = typeof named === "string" ? named : path;
    const traced = await trace(
      log.hooks.map((hook) => ({ ...hook, payload: { ...hook.payload, transcript_path } })),
      { transcripts: home },
    );
    expect(traced.diagnostics).toMatchObject([
      { code: "transcript_unavailable", message: expect.stringContaining(reason) },
    ]);
    expect(traced.ends("session")[0].marks).toMatchObject([
      { name: "transcript_unavailable", metadata: { reason: expect.stringContaining(reason) } },
    ]);
    expect(shape(traced)).toEqual(shape(await trace(log.hooks)));
  });
});
