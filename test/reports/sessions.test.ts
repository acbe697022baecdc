import { rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { builtInAgents } from "../../src/agents/registry.ts";
import { listSessions, showSession } from "../../src/api/store.ts";
import { withHistory } from "../../src/reports/history.ts";
import { followSession } from "../../src/reports/sessions/follow.ts";
import { listSessionsIn } from "../../src/reports/sessions/list.ts";
import { findSession, scopesOf } from "../../src/reports/sessions/lookup.ts";
import { reportOn } from "../../src/reports/sessions/report.ts";
import { eventsOf, treeOf } from "../../src/reports/sessions/stored-tree.ts";
import { scratch } from "../cli/running.ts";
import { store } from "../store/storing.ts";
import { hooksOf, imported, recordings, trace } from "../support/recordings.ts";
import { tokensOf, tokensOfTruth, visibleCalls } from "../support/truth.ts";
import { claudeHome } from "./homes.ts";

const recording = (name) => recordings.find((each) => each.name.startsWith(name));
const inputOf = (call) => tokensOfTruth([call]).input;

/** A store that has only what hooks told of these sessions. Each is `[id, seconds, prompt, error]`. */
async function scripted(sessions, read) {
  const hooks = sessions.flatMap(([session_id, seconds, prompt, error, tenant], index) => {
    const tool = { tool_name: "Bash", tool_use_id: "t", tool_input: { command: "make" } };
    return [
      [0, { hook_event_name: "UserPromptSubmit", prompt }],
      [1, { hook_event_name: "PreToolUse", ...tool }],
      [2, { hook_event_name: error ? "PostToolUseFailure" : "PostToolUse", ...tool, error }],
      [seconds, { hook_event_name: "Stop" }],
    ].map(([at, payload]) => ({
      agent: "claude-code",
      tenant,
      ts: 1.6e9 + index * 100 + at,
      payload: { session_id, ...payload },
    }));
  });
  const { events } = await trace(hooks);
  return withHistory({ agentHome: scratch() }, builtInAgents, (history) => {
    store(history.database, "hooks", events);
    return read(history);
  });
}

describe("on the recordings", () => {
  test.each(["claude-code/04", "codex/04"])("%s has the truth's context and compactions", async (name) => {
    const { home, truth } = recording(name);
    const isCompaction = (call) => (call.purpose ?? call.kind) === "compaction";
    const { findings } = await showSession("last", { agentHome: home });
    expect(findings.context.map(({ tokens }) => tokens)).toEqual(
      truth.llm_calls.filter((call) => !isCompaction(call)).map(inputOf),
    );
    expect(
      findings.compactions.map(({ tokens_before, tokens_after }) => [tokens_before, tokens_after]),
    ).toEqual(
      truth.llm_calls.flatMap((call, index, calls) =>
        isCompaction(call) ? [[inputOf(calls[index - 1]), inputOf(calls[index + 1])]] : [],
      ),
    );
    expect(findings.costliest_calls[0]?.input_tokens).toBe(Math.max(...truth.llm_calls.map(inputOf)));
  });

  test("retries are the failed requests that another followed, or are said not to be recorded", async () => {
    const { home, truth } = recording("pi/03-retry");
    // pi makes each retry a further attempt.
    const retried = truth.llm_calls.filter(
      ({ outcome }, index, calls) => outcome === "error" && calls[index + 1]?.attempt_index > 0,
    );
    expect((await showSession("last", { agentHome: home })).findings.retries?.retries).toBe(retried.length);
    const { findings } = await showSession("last", { agentHome: recording("codex/03").home });
    expect(findings.retries).toBeUndefined();
    expect(findings.not_recorded).toContain("retries");
  });

  test("a line has the truth's runs, failures and tokens", async () => {
    const one = recording("claude-code/06");
    const { sessions } = await listSessions({ agentHome: one.home });
    expect(sessions).toMatchObject([
      {
        title: one.truth.prompt_list[0].text,
        failures: one.truth.tools.filter(({ outcome }) => outcome === "error").length,
        input_tokens: tokensOfTruth(visibleCalls(one)).input,
      },
    ]);
  });

  test.each(["claude-code/06", "codex/06", "pi/04-"])(
    "%s comes back from the store as it was read",
    async (name) => {
      const { home, agent } = recording(name);
      const read = await imported({ homes: { [agent]: home } });
      const stored = await withHistory({ agentHome: home }, builtInAgents, (history) => {
        const session = findSession(history, "last");
        return [...eventsOf(treeOf(session, scopesOf(history, session)))];
      });
      const figures = (events) =>
        events
          .filter(({ kind }) => kind === "end")
          .map(({ start, at, metadata: { outcome, total_usage, total_cost_usd, failed_tools } }) =>
            JSON.stringify([
              start.at,
              at,
              start.name,
              outcome,
              tokensOf([total_usage]),
              total_cost_usd,
              failed_tools,
            ]),
          )
          .sort();
      expect(figures(stored)).toEqual(figures(read.events));
    },
  );
});

describe("the list", () => {
  const SESSIONS = [
    ["01a2d542-324d-aaaa", 50, "Fix the École page", "100% wrong [x]"],
    ["01a2d542-3fff-bbbb", 90, "It's a_b", undefined],
    ["f00dfeed-0000-cccc", 10, "1000 wrong x, aXb", undefined],
  ];
  const ids = async (history, options) =>
    (await listSessionsIn(history, options)).sessions.map(({ id }) => id);

  test("is sorted and bounded, and each id names its session alone", () =>
    scripted(SESSIONS, async (history) => {
      const [first, second, third] = ["01a2d542-32", "01a2d542-3f", "f00dfeed"];
      expect(await ids(history, {})).toEqual([third, second, first]);
      expect(await ids(history, { sort: "time" })).toEqual([second, first, third]);
      expect(await listSessionsIn(history, { sort: "failures", limit: 1 })).toMatchObject({
        sessions: [{ id: first, failures: 1, active_ms: 50_000 }],
        matched: 3,
      });
      expect(findSession(history, second).session_id).toBe("01a2d542-3fff-bbbb");
      expect(() => findSession(history, "01a2")).toThrow(/Give more of the id.*01a2d542-3f.*01a2d542-32/);
      expect(() => findSession(history, "%")).toThrow(/turnscope sessions/);
    }));

  test("puts the costliest first, at the prices that are given", async () => {
    const { home, truth } = recording("codex/09");
    const prices = { [truth.llm_calls[0].model]: { input: 0, output: 1e6 } };
    const { sessions } = await listSessions({ agentHome: home, sort: "cost", prices });
    const costs = sessions.map(({ cost_usd = 0 }) => cost_usd);
    expect(costs).toEqual(costs.toSorted((a, b) => b - a));
    expect(new Set(costs).size).toBeGreaterThan(1);
    expect(costs.reduce((sum, cost) => sum + cost)).toBe(tokensOfTruth(truth.llm_calls).output);
  });

  test("is searched as plain text, in any case", () =>
    scripted(SESSIONS, async (history) => {
      const counts = {
        éCOLE: 1,
        ecole: 0,
        "100% wrong": 1,
        "[x]": 1,
        a_b: 1,
        "it's": 1,
        MAKE: 3,
        "*": 0,
        "\0": 0,
      };
      for (const [search, count] of Object.entries(counts))
        expect(await ids(history, { search }), search).toHaveLength(count);
    }));

  test("keeps apart two tenants' sessions of one id", () =>
    scripted(
      [
        ["same", 5, "a", "no", "alice"],
        ["same", 5, "b", undefined, "bob"],
      ],
      async (history) => {
        expect((await listSessionsIn(history)).sessions).toMatchObject([
          { id: "same@bob", failures: 0 },
          { id: "same@alice", failures: 1 },
        ]);
        expect((await reportOn(history, findSession(history, "same@alice"))).session.title).toBe("a");
      },
    ));
});

test("following a gateway's session shows an open tool as running, and stops at the session's end", async () => {
  const hooks = hooksOf("claude-code/01").map((hook, index) => ({ ...hook, ts: Date.now() + index }));
  const { events } = await trace(hooks);
  const cut = events.findIndex(({ role }) => role === "tool") + 1;
  const tools = await withHistory({ agentHome: scratch() }, builtInAgents, async (history) => {
    store(history.database, "hooks", events.slice(0, cut));
    const outcomes = [];
    for await (const { changed } of followSession(history, findSession(history, "last"))) {
      outcomes.push(changed.find(({ role }) => role === "tool")?.outcome ?? "running");
      store(history.database, "hooks", events.slice(cut));
    }
    return outcomes;
  });
  expect(tools).toEqual(["running", "ok"]);
});

describe("where features meet", () => {
  test("a stored subagent has the task of the call that started it", () => {
    const row = (role, id, more) => ({ role, id: id.repeat(16), name: role, start_at: 1, ...more });
    const rows = [row("tool", "a", { summary: "Look" }), row("subagent", "b", { parent: "a".repeat(16) })];
    const root = treeOf({ agent: "claude-code", session_id: "s", tenant: "", cwd: null, first_at: 1 }, rows);
    expect(root.children[0].children[0].start.data).toEqual({ prompt: "Look" });
  });

  test("a search reaches far into a prompt and an error, and the title stays short", () =>
    scripted(
      [["long", 5, `${"word ".repeat(700)}needle`, `${"no ".repeat(100)}thimble`]],
      async (history) => {
        for (const search of ["needle", "thimble"]) {
          const { sessions } = await listSessionsIn(history, { search });
          expect(sessions.map(({ title }) => title)).toEqual([`${"word ".repeat(20).trim()}…`]);
        }
      },
    ));

  test("hooks give the project of a session whose start was missed, until files tell of an earlier one", async () => {
    const at = "2026-01-01T10:00:00Z";
    const session_id = "00000001-1111-4111-8111-111111111111";
    const payload = { session_id, hook_event_name: "PreToolUse", tool_name: "Bash", cwd: "/later" };
    const hooks = [{ agent: "claude-code", ts: Date.parse(at) / 1000 + 60, payload }];
    expect(JSON.stringify((await trace(hooks, { content: false })).events)).not.toContain("/later");
    const { events } = await trace(hooks);
    const agentHome = claudeHome([]);
    await withHistory({ agentHome }, builtInAgents, async (history) => {
      const projects = async () => (await listSessionsIn(history)).sessions.map(({ project }) => project);
      store(history.database, "hooks", events);
      expect(await projects()).toEqual(["/later"]);
      claudeHome([{ at, cwd: "/first" }], agentHome);
      await history.update();
      expect(await projects()).toEqual(["/first"]);
    });
  });

  test("a home that is given with a state is kept there, and listed apart from other homes", async () => {
    const state = scratch();
    const [first, second] = [1, 2].map((session) => claudeHome([{ at: "2026-01-01T10:00:00Z", session }]));
    const listed = async (options) =>
      (await listSessions({ state, ...options })).sessions.map(({ id, title }) => [id, title]);
    await listed({ agentHome: first });
    rmSync(join(first, "projects"), { recursive: true });
    expect(await listed({ agentHome: second })).toEqual([["00000002", "Go"]]);
    expect(await listed({ agentHome: first })).toEqual([["00000001", "Go"]]);
    expect(await listed({ agentHome: first, content: false })).toEqual([["00000001", undefined]]);
  });
});
