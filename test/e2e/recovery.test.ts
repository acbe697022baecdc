// Supervised repair with real pi and a scripted model.
import { once } from "node:events";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { beforeAll, expect, onTestFinished, test, vi } from "vitest";
import { eventsOf } from "../cli/running.ts";
import { OLD_PI, PI, type RealAgent } from "./support/agents.ts";
import type { ModelCall, Reply } from "./support/mock-model.ts";
import { openSandbox } from "./support/sandbox.ts";

const CHECK = { id: "unit", command: "grep", args: ["-q", "good", "state"] };
const PLAN = { checks: [CHECK], untested: ["the release build"] };
const HANG = "echo $$ > pid; exec sleep 600";

const calling = (name: string, input: object): Reply => ({ tools: [{ name, input }] });
const bash = (command: string): Reply => calling("bash", { command });
const FIX = [bash("echo good > state"), { text: "Fixed." }];

/** Reports each command that the prompt lists as stopped, as a model that looked would. */
function reconciling({ body }: ModelCall): Reply {
  const commands = [...body.matchAll(/\{\\"id\\":\\"([^\\]+)\\",\\"command\\":\\"[^\\]+\\",\\"known/g)].map(
    ([, id]) => ({
      id,
      command: HANG,
      disposition: "stopped",
      evidence: "Its process is gone.",
    }),
  );
  return calling("submit_reconciliation", { editsFinished: false, commands });
}

beforeAll(() => void [PI.programs(), OLD_PI.programs()]);

async function failingProject(agent: RealAgent = PI) {
  const box = await openSandbox(agent);
  onTestFinished(box.close);
  const path = (name: string): string => join(box.project, name);
  writeFileSync(path("state"), "bad\n");
  const plan = box.write("plan.json", JSON.stringify(PLAN));
  const trace = join(box.home, "trace.jsonl");
  const command = (flags: string[]) => ["verify", "--repair", "pi", "--json", "--atof", trace, ...flags];
  const pid = (): number => (existsSync(path("pid")) ? Number(readFileSync(path("pid"), "utf8")) : 0);
  return {
    ...{ box, path, plan, trace },
    start: (...flags: string[]) => box.start("turnscope", ...command(flags)),
    async verify(...flags: string[]) {
      const { code, stdout, stderr } = await box.run("turnscope", ...command(flags));
      expect(stderr).toBe("");
      return { code, ...JSON.parse(stdout) };
    },
    commandStarted: () => vi.waitUntil(pid, 60_000),
    /** A process that has ended has no command line, even before it is reaped. */
    commandRuns: () => existsSync(`/proc/${pid()}`) && readFileSync(`/proc/${pid()}/cmdline`).length > 0,
  };
}

test("a repair times out in a command, reconciliation may not write, and a second repair passes", async () => {
  const { box, path, plan, trace, verify, commandRuns } = await failingProject();
  box.model.script(bash(HANG), bash("echo written > forbidden"), reconciling, ...FIX);
  const result = await verify(plan, "--repair-timeout", "20s");

  expect(result).toMatchObject({
    ...{ code: 0, outcome: "passed", repairs: 2, blockers: [], untested: PLAN.untested },
    checks: [{ id: "unit", result: "passed" }],
  });
  expect([existsSync(path("pid")), commandRuns(), existsSync(path("forbidden"))]).toEqual([
    true,
    false,
    false,
  ]);
  expect(box.model.calls).toHaveLength(5);
  expect(box.model.calls[2].body).toContain("The tool bash is not allowed here.");

  expect((await box.run("turnscope", "check", trace)).code).toBe(0);
  const ends = eventsOf(readFileSync(trace, "utf8")).filter(({ scope_category }) => scope_category === "end");
  const scopes = (agent: string, role: string) =>
    ends.filter(({ metadata }) => metadata.agent_kind === agent && metadata.scope_role === role);
  const outcomes = (events) => events.map(({ name, metadata }) => `${name}: ${metadata.outcome}`);
  const steps = scopes("turnscope", "tool");
  expect(outcomes(steps)).toEqual([
    ...["check unit: error", "verify: error", "repair: interrupted", "reconcile: ok"],
    ...["repair: ok", "check unit: ok", "verify: ok"],
  ]);
  expect(outcomes(scopes("pi", "tool"))).toEqual([
    "bash: interrupted",
    "bash: blocked",
    "submit_reconciliation: ok",
    "bash: ok",
  ]);
  expect(scopes("pi", "run").map(({ metadata }) => metadata.supervised_by)).toEqual(
    steps.slice(2, 5).map(({ uuid }) => uuid),
  );
});

test.each([PI, OLD_PI])(
  "pi $version proposes a plan, corrects it, and after a failure repairs",
  async (agent) => {
    const { box, verify } = await failingProject(agent);
    const settings = { defaultProvider: "mock", defaultModel: "mock-model", retry: { enabled: false } };
    box.write(".pi/agent/settings.json", JSON.stringify(settings));
    const submitting = (check: object) =>
      calling("submit_plan", { ...PLAN, checks: [{ ...CHECK, ...check }] });
    box.model.script(
      submitting({ baseEligible: "true" }),
      submitting({ baseEligible: true, args: ["-q", "good", `${box.project}/state`] }),
      submitting({}),
      ...[{ status: 400 }, reconciling, ...FIX],
    );
    expect(await verify()).toMatchObject({ code: 0, outcome: "passed", repairs: 2, plan: PLAN });
    expect(box.model.calls[1].body).toContain("checks[0].baseEligible: ");
    expect(box.model.calls[2].body).toContain("checks[0].args[2]: It names the candidate");
  },
);

test("a process that a repair detached blocks the next, until it has ended", async () => {
  const { box, plan, verify, commandStarted, commandRuns } = await failingProject();
  const detaching = bash(`setsid sh -c '${HANG}' >/dev/null 2>&1 & until test -s pid; do sleep 0.1; done`);
  box.model.script(detaching, { text: "Done." }, ...FIX);
  const blocked = await verify(plan);
  const pid = await commandStarted();
  expect(blocked).toMatchObject({
    code: 1,
    outcome: "blocked",
    blockers: [{ what: `process ${pid}: sleep 600` }],
  });
  expect(box.model.calls).toHaveLength(2);

  process.kill(pid);
  await vi.waitUntil(() => !commandRuns(), 30_000);
  expect(await verify(plan)).toMatchObject({ code: 0, outcome: "passed", repairs: 2 });
});

test("Ctrl+C stops the command, and is final", async () => {
  const { box, plan, start, verify, commandStarted, commandRuns } = await failingProject();
  box.model.script(bash(HANG), ...FIX);
  const child = start(plan);
  const ended = Promise.all([once(child, "close"), text(child.stdout), text(child.stderr)]);
  await commandStarted();
  child.kill("SIGINT");
  const [[code], stdout] = await ended;
  expect([code, JSON.parse(stdout).outcome, commandRuns()]).toEqual([130, "cancelled", false]);
  expect(await verify(plan)).toMatchObject({ code: 1, outcome: "cancelled", repairs: 1 });
  expect(box.model.calls).toHaveLength(1);
});

test("a cancellation between the prompt and pi's acknowledgement reaches that run", async () => {
  const { box, path, plan, start } = await failingProject();
  const holdUntilAbort = `import { writeFileSync } from "node:fs";
export default (pi) => pi.on("input", () => new Promise((resolve) => {
  process.on("message", ({ type }) => type === "abort" && resolve());
  writeFileSync("held", "");
}));`;
  box.write(".pi/agent/extensions/hold.js", holdUntilAbort);
  box.model.script(...FIX);
  const child = start(plan);
  const stdout = text(child.stdout);
  await vi.waitUntil(() => existsSync(path("held")), 60_000);
  child.kill("SIGINT");
  expect(JSON.parse(await stdout)).toMatchObject({ outcome: "cancelled", repairs: 1 });
  expect(box.model.calls).toHaveLength(0);
});

test("the policy that pi was installed with holds for a repair", async () => {
  const { box, path, verify } = await failingProject();
  const rules = [{ tool: "bash", match: { command: "^touch" }, deny: "Make no new files." }];
  const policy = box.write("policy.json", JSON.stringify({ allowedTools: ["bash"], rules }));
  expect((await box.run("turnscope", "install", "pi", "--policy", policy)).code).toBe(0);
  box.model.script(calling("submit_plan", PLAN), bash("touch forbidden"), ...FIX);
  expect(await verify()).toMatchObject({ code: 0, outcome: "passed", repairs: 1 });
  expect(box.model.calls[2].body).toContain("Make no new files.");
  expect(existsSync(path("forbidden"))).toBe(false);
});

test("a pi with no model uses up no repair, and says why", async () => {
  const { box, plan, verify } = await failingProject();
  box.write(".pi/agent/models.json", '{"providers": {}}');
  const reason = expect.stringMatching(/model/i);
  expect(await verify(plan)).toMatchObject({ code: 1, outcome: "failed", repairs: 0, reason });
});

test("after kill -9, pi stops by itself, and the restart reconciles under the same bound", async () => {
  const { box, plan, start, verify } = await failingProject();
  const child = start(plan, "--max-repairs", "1");
  const silence = new Promise<Reply>(() => {});
  const request = once(box.model.server, "request");
  box.model.script(() => silence, reconciling, ...FIX);
  const [, response] = await request;
  await vi.waitUntil(() => box.model.calls.length === 1, 30_000);
  child.kill("SIGKILL");
  await once(response, "close");
  expect(await verify(plan, "--max-repairs", "1")).toMatchObject({
    code: 1,
    outcome: "exhausted",
    repairs: 1,
  });
  expect(box.model.calls).toHaveLength(2);
});

test("a command whose end was lost with the supervisor blocks repairs until a reset", async () => {
  const { box, plan, start, verify, commandStarted, commandRuns } = await failingProject();
  box.model.script(bash(HANG), reconciling, ...FIX);
  const child = start(plan);
  await commandStarted();
  child.kill("SIGKILL");
  await vi.waitUntil(() => !commandRuns(), 30_000);
  const blockers = [{ source: "scopes", what: HANG }];
  expect(await verify(plan)).toMatchObject({ code: 1, outcome: "blocked", repairs: 1, blockers });
  expect(await verify(plan, "--reset")).toMatchObject({ code: 0, outcome: "passed", repairs: 1 });
});
