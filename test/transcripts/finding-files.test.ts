import {
  appendFileSync,
  cpSync,
  mkdirSync,
  readFileSync,
  renameSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { basename, dirname, join } from "node:path";
import { describe, expect, test } from "vitest";
import { builtInAgents } from "../../src/agents/registry.ts";
import { agentHomes } from "../../src/transcripts/homes.ts";
import { scratch } from "../cli/running.ts";
import { trace } from "../support/recordings.ts";
import { expectTokens, visibleCalls } from "../support/truth.ts";
import { changedHome, filesIn, imported, logOf, mainFileOf, rowsOf, textOf } from "./homes.ts";
import { shape } from "./live.ts";

const [PI, CODEX, CLAUDE] = ["pi/03", "codex/06", "claude-code/06"].map(logOf);

async function expectWhole(log, options) {
  const traced = await imported(options);
  expect(traced.diagnostics).toEqual([]);
  expect(traced.ends("session")).toHaveLength(1);
  expectTokens(traced, visibleCalls(log));
}

describe("links", () => {
  /** A home whose project folder is a link to a folder elsewhere. */
  function linkedHome() {
    const home = changedHome(CLAUDE);
    const [project, target] = [dirname(mainFileOf(home)), join(scratch(), "project")];
    renameSync(project, target);
    symlinkSync(target, project);
    return { home, project, target };
  }

  test("a linked project folder is read once, whatever else leads to it or back out of it", async () => {
    const { home, project, target } = linkedHome();
    symlinkSync(target, `${project}-again`);
    symlinkSync(target, join(target, "loop"));
    symlinkSync(home, join(target, "home"));
    writeFileSync(join(home, "history.jsonl"), '{"display":"hi"}\n');
    await expectWhole(CLAUDE, { homes: agentHomes(builtInAgents, home) });
  });

  test("a linked project folder is joined with hooks", async () => {
    const traced = await trace(CLAUDE.hooks, { transcripts: linkedHome().home });
    expect(shape(traced)).toEqual(shape(await trace(CLAUDE.hooks, { transcripts: CLAUDE.home })));
  });

  test("a linked file is imported once", async () => {
    const home = changedHome(PI);
    const [path, target] = [mainFileOf(home), join(scratch(), "kept.jsonl")];
    renameSync(path, target);
    symlinkSync(target, path);
    symlinkSync(target, join(dirname(path), "0_alias.jsonl"));
    await expectWhole(PI, { homes: { pi: home } });
  });

  test("a link that leads nowhere is named", async () => {
    const { home, project, target } = linkedHome();
    rmSync(target, { recursive: true });
    const { diagnostics } = await imported({ homes: agentHomes(builtInAgents, home) });
    expect(diagnostics).toMatchObject([{ message: expect.stringContaining(project) }]);
  });
});

describe("other places", () => {
  test.each([
    [[".config/claude"], {}],
    [[".config/claude", ".claude"], {}],
    [["xdg/claude"], { XDG_CONFIG_HOME: "xdg" }],
  ])("Claude Code's sessions in %j count once", async (places, { XDG_CONFIG_HOME }) => {
    const HOME = scratch();
    for (const place of places) cpSync(CLAUDE.home, join(HOME, place), { recursive: true });
    const env = { HOME, XDG_CONFIG_HOME: XDG_CONFIG_HOME && join(HOME, XDG_CONFIG_HOME) };
    await expectWhole(CLAUDE, { homes: agentHomes(builtInAgents, undefined, env) });
    expect(agentHomes(builtInAgents, undefined, { ...env, CLAUDE_CONFIG_DIR: "/moved" })["claude-code"]).toBe(
      "/moved",
    );
  });

  test.each(["variable", "setting"])("pi's session folder is found by its %s", async (way) => {
    const HOME = scratch();
    const path = mainFileOf(PI.home);
    cpSync(path, join(HOME, "moved", basename(path)));
    mkdirSync(join(HOME, ".pi/agent"), { recursive: true });
    if (way === "setting") writeFileSync(join(HOME, ".pi/agent/settings.json"), '{"sessionDir":"~/moved"}');
    const homes = agentHomes(builtInAgents, undefined, {
      HOME,
      PI_CODING_AGENT_SESSION_DIR: way === "variable" ? "~/moved" : "",
    });
    await expectWhole(PI, { homes });
    expectTokens(await trace(PI.hooks, { transcripts: homes }), visibleCalls(PI));
  });

  test("a backup beside the usual folders is no session", async () => {
    const home = changedHome(CLAUDE);
    cpSync(mainFileOf(home), join(home, "backups/before-compaction.jsonl"));
    await expectWhole(CLAUDE, { homes: agentHomes(builtInAgents, home) });
  });

  test("a rollout that is archived between two imports is not sent again", async () => {
    const log = logOf("codex/02");
    const home = changedHome(log);
    const path = mainFileOf(home);
    const first = await imported({ homes: { codex: home }, resumable: true });
    mkdirSync(join(home, "archived_sessions"));
    writeFileSync(join(home, "archived_sessions", basename(path)), `${readFileSync(path)}\n`);
    rmSync(path);
    expect((await imported({ homes: { codex: home }, restore: first.snapshot })).events).toEqual([]);
  });
});

describe.each([PI, CODEX, CLAUDE])("a session file of $agent that is given", (log) => {
  test("is read with its subagents, in its home", () => expectWhole(log, { files: [mainFileOf(log.home)] }));

  test("is read with its subagents, in any folder", async () => {
    const [folder, path] = [scratch(), mainFileOf(log.home)];
    cpSync(dirname(path), folder, { recursive: true });
    cpSync(mainFileOf(logOf("codex/02").home), join(folder, "rollout-other.jsonl"));
    await expectWhole(log, { files: [join(folder, basename(path))] });
  });
});

describe("a file that yields nothing", () => {
  test.each([PI, CODEX, CLAUDE])("is named if it should be a session of $agent", async (log) => {
    const home = changedHome(log, () => [{ kind: "from a later version" }]);
    const { diagnostics } = await imported({ homes: agentHomes(builtInAgents, home) });
    expect(diagnostics.map(({ code, message }) => `${code} ${message.split(" ")[0]}`).sort()).toEqual(
      filesIn(home)
        .map((path) => `transcript_empty ${path}`)
        .sort(),
    );
  });

  test.each(["", textOf([{ type: "summary", summary: "A chat", leafUuid: "u" }])])(
    "is passed over if it is only Claude Code's bookkeeping: %j",
    async (text) => {
      const home = changedHome(CLAUDE);
      writeFileSync(join(dirname(mainFileOf(home)), "other.jsonl"), text);
      await expectWhole(CLAUDE, { homes: agentHomes(builtInAgents, home) });
    },
  );
});

test("a fork's copy stays left out when its source is deleted between two imports", async () => {
  const home = changedHome(logOf("pi/09"));
  const fork = filesIn(home).find((path) => rowsOf(path)[0].parentSession && rowsOf(path).length > 4);
  const first = await imported({ homes: { pi: home }, resumable: true });
  for (const path of filesIn(home)) if (path !== fork) rmSync(path);
  appendFileSync(fork, "\n");
  expect((await imported({ homes: { pi: home }, restore: first.snapshot })).events).toEqual([]);
});
