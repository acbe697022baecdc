import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { spanIdOf } from "../../src/exporters/otel/ids.ts";
import { openDatabase } from "../../src/store/open.ts";
import { projectOf } from "../../src/store/project.ts";
import { scratch } from "../cli/running.ts";
import { hookLogs, imported, trace } from "../support/recordings.ts";
import { tokensOfTruth, visibleCalls } from "../support/truth.ts";
import { countsIn, orphansIn, store, tokensIn } from "./storing.ts";

const logOf = (title) => hookLogs.find((log) => log.title.startsWith(title));
const filesOf = async ({ agent, home }) => (await imported({ homes: { [agent]: home } })).events;

function storeOf(...steps) {
  const database = openDatabase(undefined);
  for (const [source, events, size] of steps) store(database, source, events, size);
  return database;
}

test.each(hookLogs)("$title is stored once, whichever source comes first", async (log) => {
  const files = await filesOf(log);
  const joined = await trace(log.hooks, { transcripts: log.home });
  const truth = tokensOfTruth(visibleCalls(log));
  const [filed, hooked] = [storeOf(["files", files]), storeOf(["hooks", joined.events])];
  // Only hooks show that a queued prompt has joined a run.
  const counts = { ...countsIn(filed), ...countsIn(hooked) };
  for (const role of ["llm", "tool", "turn"])
    if (counts[role]) counts[role] = Math.max(counts[role], countsIn(filed)[role] ?? 0);
  expect([tokensIn(filed), tokensIn(hooked)]).toEqual([truth, truth]);

  store(filed, "hooks", joined.events, 7);
  store(hooked, "files", files, 7);
  store(hooked, "files", files);
  for (const database of [filed, hooked])
    expect([tokensIn(database), countsIn(database), orphansIn(database)]).toEqual([truth, counts, []]);
});

describe.each(["hooks", "files"])("when %s come first", (first) => {
  async function bothOf(log) {
    const steps = [
      ["hooks", (await trace(log.hooks)).events],
      ["files", await filesOf(log)],
    ];
    return storeOf(...(first === "hooks" ? steps : steps.toReversed()));
  }

  test("hooks give a call its times, and files its outcome", async () => {
    const log = logOf("codex/02");
    const database = await bothOf(log);
    const hooks = (await trace(log.hooks)).ends("tool");

    const rows = database.all("SELECT lower(hex(id)) id, start_at, outcome FROM scope WHERE role = 'tool'");

    expect(hooks.map(({ metadata }) => metadata.outcome)).toContain("unknown");
    for (const { start } of hooks)
      expect(rows).toContainEqual({
        id: spanIdOf(start.uuid),
        start_at: start.at,
        outcome: log.truth.tools.find(({ id }) => id === start.toolCallId).outcome,
      });
  });

  test("an approval wait is kept", async () => {
    const log = logOf("claude-code/11");
    const waits = (await trace(log.hooks)).ends("tool").flatMap((end) => end.metadata.approval_wait_ms ?? []);
    const rows = (await bothOf(log)).all(
      "SELECT approval_wait_ms FROM tool_calls WHERE approval_wait_ms NOT NULL",
    );
    expect(waits).not.toEqual([]);
    expect(rows.map((row) => row.approval_wait_ms).sort()).toEqual(waits.sort());
  });

  test("runs that share no id are joined by their times", async () => {
    const log = logOf("pi/05-queued/hooks");
    const database = await bothOf(log);
    expect(database.all("SELECT prompt, outcome FROM runs ORDER BY started_at")).toEqual([
      { prompt: "Start the job.", outcome: "ok" },
      { prompt: "Wrap up.", outcome: "ok" },
    ]);
    expect([tokensIn(database), orphansIn(database)]).toEqual([tokensOfTruth(visibleCalls(log)), []]);
  });
});

test("what a gateway has open is stored with no end", async () => {
  const { events } = await trace(logOf("codex/01").hooks);
  const begun = events.findIndex(({ role }) => role === "tool") + 1;
  const database = storeOf(["hooks", events.slice(0, begun)]);
  const open = () => database.all("SELECT role FROM scope WHERE end_at ISNULL").map(({ role }) => role);

  expect(open()).toEqual(["run", "session", "tool", "turn"]);
  store(database, "hooks", events.slice(begun));
  expect(open()).toEqual([]);
});

test("a project is the repository in which a session began, or else its folder", () => {
  const root = scratch();
  for (const folder of ["app/.git/worktrees/fix", "app/src", "fix/src", "notes"])
    mkdirSync(join(root, folder), { recursive: true });
  writeFileSync(join(root, "fix/.git"), `gitdir: ${root}/app/.git/worktrees/fix\n`);

  const projects = ["app/src", "fix/src", "app/deleted", "notes", "gone/.worktrees/fix"].map((cwd) =>
    projectOf(join(root, cwd)),
  );

  expect(projects).toEqual(["app", "app", "app", "notes", "gone"].map((name) => join(root, name)));
});
