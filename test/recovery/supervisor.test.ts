import { readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { PlanError } from "../../src/api/recovery.ts";
import { parentSpanIdOf, spanIdOf, traceIdOf } from "../../src/exporters/otel/ids.ts";
import { shell } from "./project.ts";
import { ABORTED, PLAN, stage, stopped } from "./scripted-agent.ts";

const never = new Promise(() => {});

describe("repair", () => {
  test("passing checks need no agent", async () => {
    const s = stage();
    s.fix();
    expect(await s.supervise([])).toMatchObject({ outcome: "passed", repairs: 0, untested: ["release"] });
    expect(s.steps).toEqual([]);
  });

  test("gets the failures and every tool, and is verified", async () => {
    const s = stage();
    const result = await s.supervise([s.idling, s.fixing]);
    expect(result).toMatchObject({
      outcome: "passed",
      repairs: 2,
      checks: [{ result: "passed" }],
      blockers: [],
    });
    expect(s.steps[0]).toMatchObject({ kind: "repair", prompt: expect.stringContaining("is bad") });
    expect(s.steps[0].allowedTools).toBeUndefined();
    expect(s.aborts).toEqual([]);
  });

  test("a preexisting failure is not repaired", async () => {
    const s = stage();
    const result = await s.supervise([], { base: "HEAD" });
    expect(result).toMatchObject({ outcome: "passed", checks: [{ result: "preexisting" }] });
  });

  test("a timeout is reconciled read-only, and the next repair passes", async () => {
    const s = stage();
    const result = await s.supervise([s.timingOut(), s.reporting(false, stopped("c")), s.fixing]);
    expect(result).toMatchObject({ outcome: "passed", repairs: 2 });
    expect(s.kinds()).toEqual(["repair", "reconcile", "repair"]);
    expect(s.steps[1]).toMatchObject({
      allowedTools: ["read", "submit_reconciliation"],
      prompt: expect.stringContaining("make c"),
    });
    expect(s.aborts).toEqual(["repair 0"]);
  });

  test("finished edits go to verification, and are not made again", async () => {
    const s = stage();
    const result = await s.supervise([s.doing(s.fix, { ok: false }), s.reporting(true)]);
    expect(result).toMatchObject({ outcome: "passed", repairs: 1 });
    expect(s.kinds()).toEqual(["repair", "reconcile"]);
  });

  test("an agent that cannot start uses up no repair", async () => {
    const s = stage();
    const result = await s.supervise([async () => ({ ok: false, reason: "no model" })]);
    expect(result).toMatchObject({
      outcome: "failed",
      repairs: 0,
      reason: expect.stringContaining("no model"),
    });
  });

  test.each([
    [{ enforcesAllowedTools: false }, /does not enforce allowedTools/],
    [{ enforcesAllowedTools: undefined }, /does not enforce allowedTools/],
    [{ readOnlyTools: ["read", "Bash"] }, /Bash is not read-only/],
    [{ readOnlyTools: ["exec_command"] }, /exec_command is not read-only/],
  ])("an executor with %j is refused before any step", async (traits, message) => {
    const s = stage();
    await expect(s.supervise([s.fixing], {}, traits)).rejects.toThrow(message);
    expect(s.steps).toEqual([]);
  });

  test("two supervisions of one checkout cannot overlap", async () => {
    const s = stage();
    let second: unknown;
    await s.supervise([s.doing(async () => (second = await s.supervise([]).catch(String)))], {
      maxRepairs: 1,
    });
    expect(second).toMatch(/already under way/);
  });
});

describe("planning", () => {
  test("an invalid plan gets the verifier's reasons, and is corrected at no cost", async () => {
    const s = stage();
    const invalid = { checks: [shell("unit", `cat ${s.root}/state`)] };
    const refused = await s.supervise([], { plan: invalid }).catch((error) => error);
    expect(refused).toBeInstanceOf(PlanError);
    const answers = [];
    const submitting = (...plans: object[]) =>
      s.doing(({ tool }) => answers.push(...plans.map((plan) => tool.submit(plan))));
    const moves = [submitting(invalid), submitting(invalid, PLAN), s.fixing];
    const result = await s.supervise(moves, { plan: undefined, maxRepairs: 1 });

    expect(answers.map(({ accepted }) => accepted)).toEqual([false, false, true]);
    expect(answers[0].message).toContain(refused.reasons[0]);
    expect(s.steps[1].prompt).toContain(refused.reasons[0]);
    expect(s.steps[0].allowedTools).toEqual(["read", "submit_plan"]);
    expect(result).toMatchObject({ outcome: "passed", repairs: 1, plan: PLAN });
  });

  test("without a valid plan nothing is run", async () => {
    const s = stage();
    const result = await s.supervise([s.idling, s.idling, s.idling], { plan: undefined });
    expect(result).toMatchObject({ outcome: "failed", checks: [], repairs: 0 });
    expect(s.kinds()).toEqual(["plan", "plan", "plan"]);
  });
});

describe("no repair starts without evidence that the last one's commands have stopped", () => {
  test.each(["running", "uncertain"])("a detached process that is %s is the blocker", async (disposition) => {
    const s = stage();
    const detached = { command: "nohup serve &", disposition, evidence: "Its log grows." };
    const result = await s.supervise([s.timingOut(), s.reporting(false, stopped("c"), detached), s.fixing]);
    expect(result).toMatchObject({
      outcome: "blocked",
      blockers: [{ source: "reconciliation", what: "nohup serve &" }],
    });
    expect(s.kinds()).toEqual(["repair", "reconcile"]);
  });

  test.each([true, false])(
    "the agent's word does not overrule the scopes (finished: %s)",
    async (finished) => {
      const s = stage();
      const result = await s.supervise([
        s.timingOut(() => {}),
        s.reporting(finished, stopped("c")),
        s.fixing,
      ]);
      expect(result).toMatchObject({ outcome: "blocked", blockers: [{ source: "scopes", what: "make c" }] });
      expect(s.kinds()).toEqual(["repair", "reconcile"]);
    },
  );

  test("a report that leaves a command out, or gives no evidence, is refused", async () => {
    const s = stage();
    const messages = [];
    const vague = s.doing(({ tool }) => {
      for (const commands of [[], [{ ...stopped("c"), evidence: " " }]]) {
        messages.push(tool.submit({ editsFinished: false, commands }).message);
      }
    }, ABORTED);
    const result = await s.supervise([s.timingOut(), vague, s.fixing]);
    expect(messages).toEqual([
      expect.stringContaining('id "c"'),
      expect.stringContaining("commands[0].evidence"),
    ]);
    expect(result).toMatchObject({ outcome: "blocked", repairs: 1 });
    expect(result.blockers.map(({ what }) => what)).toContain("make c");
  });

  test("a repair that succeeds and leaves a command open blocks the next", async () => {
    const s = stage();
    const result = await s.supervise([s.doing(() => s.agent.startCommand("c")), s.fixing]);
    expect(result).toMatchObject({ outcome: "blocked", repairs: 1, blockers: [{ what: "make c" }] });
  });

  test("so does a process that the executor finds alive, even once the checks have passed", async () => {
    const s = stage();
    const alive = [];
    const traits = { survivors: async () => alive };
    const leaving = s.doing(() => alive.push("pid 7: serve") && s.fix());
    const blockers = [{ source: "executor", what: "pid 7: serve" }];
    expect(await s.supervise([leaving], {}, traits)).toMatchObject({ outcome: "passed", blockers });
    rmSync(join(s.root, "state"));
    expect(await s.supervise([s.fixing], {}, traits)).toMatchObject({
      outcome: "blocked",
      repairs: 0,
      blockers,
    });
  });

  test("so does a run of which no hook came", async () => {
    const s = stage();
    const untraced = async ({ claim }) => claim({ agent: "pi", sessionId: "silent" }) && { ok: true };
    const result = await s.supervise([untraced, s.fixing]);
    expect(result).toMatchObject({ outcome: "blocked", blockers: [{ what: "the agent's repair run" }] });
  });
});

describe("a restart", () => {
  /** Starts a supervision that never gets further than `work`. */
  function hanging(s, work: () => unknown, options = {}): Promise<void> {
    return new Promise((resolve) => {
      void s.supervise([s.doing(async () => [await work(), resolve(), await never])], options);
    });
  }

  test.each(["killed", "closed"] as const)("keeps the bound when the gateway was %s", async (how) => {
    const s = stage();
    const options = { maxRepairs: 2 };
    await hanging(s, () => {}, options);
    await s.restart(how);
    await s.agent.hook("session_shutdown", { reason: "quit" });
    const moves = [s.reporting(false), s.timingOut(), s.reporting(false, stopped("c")), s.fixing];
    expect(await s.supervise(moves, options)).toMatchObject({ outcome: "exhausted", repairs: 2 });
    expect(s.kinds()).toEqual(["repair", "reconcile", "repair", "reconcile"]);

    await s.restart(how);
    expect(await s.supervise([s.fixing], options)).toMatchObject({ outcome: "exhausted", repairs: 2 });
    expect(await s.supervise([s.fixing], { ...options, reset: true })).toMatchObject({
      outcome: "passed",
      repairs: 1,
    });
    expect(await s.supervise([], options)).toMatchObject({ outcome: "passed", repairs: 0 });
  });

  test("starts no step while the earlier run may still be going", async () => {
    const s = stage();
    await hanging(s, () => s.agent.startCommand("c"));
    await s.restart();
    const { outcome, blockers } = await s.supervise([s.reporting(false, stopped("c")), s.fixing]);
    expect([outcome, blockers.map(({ what }) => what)]).toEqual([
      "blocked",
      ["the agent's repair run", "make c"],
    ]);
    expect(s.kinds()).toEqual(["repair"]);
  });

  test("keeps the agent's plan", async () => {
    const s = stage();
    const options = { plan: undefined, maxRepairs: 0 };
    await s.supervise([s.doing(({ tool }) => tool.submit(PLAN))], options);
    await s.restart();
    expect(await s.supervise([], options)).toMatchObject({ outcome: "exhausted", plan: PLAN });
  });

  test("keeps the base, so that a repair cannot make its failure preexisting by committing it", async () => {
    const s = stage();
    const commit = () => s.git("commit", "--all", "--message=work");
    s.fix();
    commit();
    s.write({ state: "bad" });
    const options = { base: "HEAD", maxRepairs: 1 };
    await s.supervise([s.doing(commit)], options);
    await s.restart();
    expect(await s.supervise([], options)).toMatchObject({
      outcome: "exhausted",
      checks: [{ result: "failed" }],
    });
  });

  test("does not undo a cancellation", async () => {
    const s = stage();
    const user = new AbortController();
    await hanging(s, () => user.abort(), { signal: user.signal }).then(() => s.restart());
    expect(await s.supervise([s.reporting(false), s.fixing])).toMatchObject({
      outcome: "cancelled",
      repairs: 1,
    });
    expect(s.kinds()).toEqual(["repair"]);
  });
});

describe("the trace", () => {
  test("holds checks, repairs and reconciliation, and each of the agent's runs points at its step", async () => {
    const s = stage();
    await s.supervise([s.timingOut(), s.reporting(false, stopped("c")), s.fixing]);
    await s.agent.begin();
    await s.agent.settle();
    const ends = s.memory.events.filter(({ kind }) => kind === "end");
    const steps = ends.filter(
      ({ start, metadata }) => metadata.agent_kind === "turnscope" && start.role === "tool",
    );
    expect(steps.map(({ start, metadata }) => `${start.name}: ${metadata.outcome}`)).toEqual([
      ...["check unit: error", "verify: error", "repair: interrupted", "reconcile: ok"],
      ...["repair: ok", "check unit: ok", "verify: ok"],
    ]);
    const runs = ends.filter(({ start, metadata }) => metadata.agent_kind === "pi" && start.role === "run");
    const prompting = steps.slice(2, 5);
    expect(runs.map(({ metadata }) => metadata.supervised_by)).toEqual([
      ...prompting.map(({ start }) => start.uuid),
      undefined,
    ]);
    expect(runs.map((run) => [traceIdOf(run, "run"), parentSpanIdOf(run, "run")])).toEqual([
      ...prompting.map((step) => [traceIdOf(step, "run"), spanIdOf(step.start.uuid)]),
      [runs[3].start.uuid.replaceAll("-", ""), undefined],
    ]);
  });

  test.each([true, false])(
    "and the journal hold no secret, and content only if asked (%s)",
    async (content) => {
      const s = stage({ content });
      const secret = ["ghp", "aB3".repeat(12)].join("_");
      const plan = { checks: [shell("unit", `echo MARKER ${content ? secret : ""}; false`)] };
      await s.supervise([s.doing(({ tool }) => tool.submit(plan)), s.idling], {
        plan: undefined,
        maxRepairs: 1,
      });
      await s.gateway().close();
      const files = readdirSync(s.state, { recursive: true }).filter((name) => /\.jsonl?$/.test(name));
      const stored = JSON.stringify([
        s.memory.events,
        files.map((name) => readFileSync(join(s.state, name), "utf8")),
      ]);
      expect([stored.includes(secret), stored.includes("MARKER")]).toEqual([false, content]);
    },
  );
});
