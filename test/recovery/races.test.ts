import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { shell } from "./project.ts";
import { ABORTED, aborted, CHAT, OK, PLAN, stage, stopped } from "./scripted-agent.ts";

const HOUR = 3_600_000;

test("a repair has eight hours, is aborted once, and is owned until it has settled", async () => {
  const s = stage();
  const user = new AbortController();
  const seen = [];
  const look = async (ms: number) => {
    await vi.advanceTimersByTimeAsync(ms);
    seen.push([[...s.aborts], s.kinds()]);
  };
  const slow = s.doing(async () => {
    await look(7.9 * HOUR);
    await look(0.2 * HOUR);
    await look(24 * HOUR);
    user.abort();
    await look(HOUR);
  }, ABORTED);
  const result = await s.supervise([slow, s.reporting(false), s.fixing], { signal: user.signal });
  expect(seen).toEqual([[[], ["repair"]], ...Array(3).fill([["repair 0"], ["repair"]])]);
  expect(result).toMatchObject({ outcome: "cancelled", repairs: 1 });
});

test("an agent that hangs in silence is aborted at its deadline, and owned until it has settled", async () => {
  const s = stage();
  const seen = [];
  const hanging = s.doing(async () => {
    // The gateway's clock moves too, and closes the silent run's scopes.
    const now = vi.spyOn(Date, "now").mockReturnValue(Date.now() + 8 * HOUR);
    onTestFinished(() => now.mockRestore());
    await s.agent.hook("session_start", { session_id: "other" });
    await vi.advanceTimersByTimeAsync(9 * HOUR);
    seen.push([...s.aborts], s.kinds());
  }, ABORTED);
  const result = await s.supervise([hanging, s.reporting(false), s.fixing]);
  expect(seen).toEqual([["repair 0"], ["repair"]]);
  expect(result).toMatchObject({ outcome: "passed", repairs: 2, blockers: [] });
});

test("a timeout aborts its own run, and no earlier or later one", async () => {
  const s = stage();
  const result = await s.supervise([s.idling, s.timingOut(), s.reporting(false, stopped("c")), s.fixing]);
  await vi.advanceTimersByTimeAsync(100 * HOUR);
  expect(result).toMatchObject({ outcome: "passed", repairs: 3 });
  expect(s.aborts).toEqual(["repair 1"]);
});

test("a success after the deadline is not one, even before the timer has fired", async () => {
  const s = stage();
  const late = s.doing(() => {
    s.fix();
    const now = performance.now.bind(performance);
    vi.spyOn(performance, "now").mockImplementation(() => now() + 9 * HOUR);
  });
  await s.supervise([late, s.reporting(true)]);
  expect(s.kinds()).toEqual(["repair", "reconcile"]);
  expect(s.aborts).toEqual([]);
});

test("a late submission is refused, and admits no repair", async () => {
  const s = stage();
  const report = { editsFinished: false, commands: [stopped("c")] };
  const answers = [];
  const late = s.doing(({ tool }) => {
    s.passDeadline();
    answers.push(tool.submit(report));
  });
  const result = await s.supervise([s.timingOut(), late, s.fixing]);
  answers.push(s.steps[1].tool.submit(report));
  expect(answers).toMatchObject([{ accepted: false }, { accepted: false }]);
  expect(result).toMatchObject({
    outcome: "blocked",
    repairs: 1,
    reason: expect.stringContaining("timed out"),
  });
});

test.each(["timeout", "cancellation"])(
  "a %s with the report late leaves the user's chat alone",
  async (cause) => {
    const s = stage();
    const user = new AbortController();
    const late = async (step) => {
      await s.idling(step);
      await s.agent.begin();
      if (cause === "timeout") s.passDeadline();
      else user.abort();
      await vi.advanceTimersByTimeAsync(1);
      return OK;
    };
    await s.supervise([late], { signal: user.signal });
    expect(s.aborts).not.toContain("repair 0");
    expect(s.gateway().runs.status(CHAT)).toMatchObject({ runSeq: 1, settled: false });
  },
);

test("a report that never comes does not hang a run that has settled", async () => {
  const s = stage();
  const mute = async (step) => {
    await s.fixing(step);
    s.passDeadline();
    return new Promise(() => {});
  };
  expect(await s.supervise([mute, s.reporting(true)])).toMatchObject({ outcome: "passed" });
  expect([s.kinds(), s.aborts]).toEqual([["repair", "reconcile"], []]);
});

test("with its acknowledgement lost, a run is still aborted, counted and waited for", async () => {
  const s = stage();
  const unacknowledged = async (step) => {
    step.claim(CHAT);
    s.passDeadline();
    await aborted(step);
    await s.agent.begin();
    await s.agent.startCommand("c");
    return s.agent.settle(ABORTED);
  };
  const result = await s.supervise([unacknowledged, s.reporting(false, stopped("c")), s.fixing]);
  expect(s.aborts).toEqual(["repair 0"]);
  expect(result).toMatchObject({ outcome: "blocked", repairs: 1, blockers: [{ what: "make c" }] });
});

test.each([
  [true, { outcome: "passed", repairs: 2 }],
  [false, { outcome: "blocked", repairs: 1, blockers: [{ reason: "connection lost" }] }],
])(
  "an executor that loses its run aborts it, and only the agent can settle it (%s)",
  async (settles, result) => {
    const s = stage();
    const losing = async (step) => {
      await s.agent.begin(step);
      if (settles) void aborted(step).then(() => s.agent.settle(ABORTED));
      throw new Error("connection lost");
    };
    const options = { settleTimeoutMs: settles ? HOUR : 20 };
    expect(await s.supervise([losing, s.reporting(false), s.fixing], options)).toMatchObject(result);
    expect(s.aborts).toEqual(["repair 0"]);
  },
);

test("hooks that lag behind the report are waited for", async () => {
  const s = stage();
  const hasty = async (step) => {
    step.claim(CHAT);
    setTimeout(async () => {
      await s.agent.begin();
      await s.agent.startCommand("c");
      await s.agent.settle();
    }, 30);
    return OK;
  };
  const result = await s.supervise([hasty, s.fixing], { settleTimeoutMs: HOUR });
  expect(result.blockers).toMatchObject([{ what: "make c" }]);
});

test("a cancellation just before the prompt keeps it from being sent", async () => {
  const s = stage();
  const user = new AbortController();
  const racing = (step) => {
    user.abort();
    return s.fixing(step);
  };
  expect(await s.supervise([racing], { signal: user.signal })).toMatchObject({
    outcome: "cancelled",
    repairs: 0,
  });
  expect(s.gateway().runs.status(CHAT).started).toBe(false);
});

test("a cancellation between the prompt and its acknowledgement aborts that run, and waits for it", async () => {
  const s = stage();
  const user = new AbortController();
  const racing = async (step) => {
    step.claim(CHAT);
    user.abort();
    await vi.advanceTimersByTimeAsync(HOUR);
    await s.agent.begin();
    await aborted(step);
    return s.agent.settle(ABORTED);
  };
  expect(await s.supervise([racing], { signal: user.signal })).toMatchObject({
    outcome: "cancelled",
    repairs: 1,
  });
  expect([s.aborts, s.gateway().runs.status(CHAT).settled]).toEqual([["repair 0"], true]);
});

test.each([0, 1, 2, 3, 4, 5])("a cancellation at hand-over %i starts nothing further", async (point) => {
  const s = stage();
  const user = new AbortController();
  const entered = [];
  const onStep = (kind: string) => entered.push(kind) > point && user.abort();
  const planning = s.doing(({ tool }) => tool.submit(PLAN));
  const moves = [planning, s.doing(() => {}, ABORTED), s.reporting(false), s.fixing];
  const result = await s.supervise(moves, { plan: undefined, signal: user.signal, onStep });
  const path = ["plan", "verify", "repair", "reconcile", "repair", "verify"];
  expect([result.outcome, entered]).toEqual(["cancelled", path.slice(0, point + 1)]);
  expect(s.kinds()).toEqual(path.slice(0, point).filter((kind) => kind !== "verify"));
  expect(s.aborts).toEqual([]);
});

test("a cancellation stops a running check", async () => {
  const s = stage();
  const user = new AbortController();
  const plan = { checks: [shell("slow", "touch began; sleep 600")], untested: ["release"] };
  const supervising = s.supervise([s.fixing], { plan, signal: user.signal });
  await vi.waitUntil(() => existsSync(join(s.root, "began")), 30_000);
  user.abort();
  expect(await supervising).toMatchObject({ outcome: "cancelled", repairs: 0, untested: ["release"] });
});
