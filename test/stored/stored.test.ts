// What a release stored must open whole. fixtures/stored holds it, as test/stored/record.mjs saved it.
import { spawnSync } from "node:child_process";
import { mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { atofExporter, createNormalizer } from "../../src/index.ts";
import { eventsOf, start, turnscope } from "../cli/running.ts";
import { attributesOf, mockCollector, spansIn } from "../exporters/support/collector.ts";
import { ingestAll, recordings } from "../support/recordings.ts";
import { tokensOf, tokensOfTruth, visibleCalls } from "../support/truth.ts";
import { restore } from "./restore.ts";
import { filesUnder, RECORDINGS, Scene, STORED_SHARE, USER_FILES } from "./scene.mjs";

const PATIENCE = { timeout: 40_000, interval: 50 };
const read = (path) => readFileSync(path, "utf8");
const spanIdOf = (uuid) => uuid.replaceAll("-", "").slice(16);
const endsIn = (atof) => eventsOf(atof).filter((event) => event.scope_category === "end");

async function restoreScene(release, kind, agent) {
  const { root, files } = await restore(release, `${kind}-${agent}`);
  const scene = new Scene(root, agent);
  scene.growTo(scene.countAt(STORED_SHARE));
  return { scene, files, before: read(scene.atof) };
}

/** The stored half and today's half make one valid trace, in which everything counts once. */
async function expectWhole(scene, agent, before) {
  const recording = recordings.find(({ name }) => name === RECORDINGS[agent]);
  const atof = read(scene.atof);
  const ends = (role) => endsIn(atof).filter(({ metadata }) => metadata.scope_role === role);
  const tokens = tokensOfTruth(visibleCalls(recording));

  expect(eventsOf(before).filter((event) => event.scope_category === "start").length).toBeGreaterThan(
    endsIn(before).length,
  );
  expect(atof.startsWith(before)).toBe(true);
  expect(await turnscope(["check", scene.atof])).toMatchObject({ code: 0 });
  expect(ends("session")).toHaveLength(1);
  expect(tokensOf(ends("llm").map(({ metadata }) => metadata.usage))).toEqual(tokens);
  expect(tokensOf([ends("session")[0].metadata.total_usage])).toEqual(tokens);
  expect(
    ends("tool")
      .map((end) => end.category_profile.tool_call_id)
      .sort(),
  ).toEqual(recording.truth.tools.map(({ id }) => id).sort());
  expect(ends("subagent")).toHaveLength(recording.truth.subagents?.length ?? 0);
}

describe.each(readdirSync("fixtures/stored"))("what %s stored", (release) => {
  describe.each(Object.keys(RECORDINGS))("of %s", (agent) => {
    test("a killed gateway's checkpoint, journal and outbox", async () => {
      const { scene, files, before } = await restoreScene(release, "gateway", agent);
      const waiting = files
        .filter(({ path }) => path.endsWith(".otlp.json"))
        .flatMap(({ text }) => spansIn(Buffer.from(text)));
      const collector = await mockCollector();
      const delivered = () => collector.spans().map(({ spanId }) => spanId);

      const { child, result, post } = await scene.serve(collector.url, 1);
      onTestFinished(() => void child.kill("SIGKILL"));
      await post(scene.countAt(STORED_SHARE), scene.hooks.length);
      await vi.waitFor(() => expect(collector.spans()).toEqual(expect.arrayContaining(waiting)), PATIENCE);
      child.kill("SIGTERM");

      expect(await result).toMatchObject({ code: 0 });
      await expectWhole(scene, agent, before);
      expect(waiting.length).toBeGreaterThan(0);
      expect(delivered().sort()).toEqual(
        endsIn(read(scene.atof))
          .map(({ uuid }) => spanIdOf(uuid))
          .sort(),
      );
    });

    test("the journal replays to the scopes that were exported", async () => {
      const { scene, before } = await restoreScene(release, "gateway", agent);
      const scopesIn = (atof) =>
        eventsOf(atof).map(({ uuid, parent_uuid, scope_category, metadata }) =>
          [uuid, parent_uuid, scope_category, metadata.outcome, metadata.usage?.output_tokens].join(),
        );

      const { code, stdout } = await turnscope(["replay", scene.state, "--atof", "-"]);

      expect(code).toBe(0);
      expect(scopesIn(stdout)).toEqual(expect.arrayContaining(scopesIn(before)));
    });

    test.for(["replay", "import"])("the state of %s", async (command) => {
      const { scene, before } = await restoreScene(release, command, agent);
      const page = join(scene.root, "page.html");
      scene.growTo(scene.hooks.length);

      expect(await scene.batch(command, 1, "--close", "--html", page)).toMatchObject({ code: 0 });

      await expectWhole(scene, agent, before);
      expect(read(page)).toContain(eventsOf(before)[0].metadata.session_id);
    });

    test("the default state of import, for a collector beside a file that gets everything", async () => {
      const { scene, before } = await restoreScene(release, "import", agent);
      const [collector, all] = [await mockCollector(), join(scene.root, "all.jsonl")];
      scene.growTo(scene.hooks.length);
      const args = ["import", "--agent-home", scene.home, "--otlp", collector.url, "--atof", all];
      const outputIn = (atof) => endsIn(atof).map(({ metadata }) => metadata.usage?.output_tokens);
      const sum = (counts) => counts.reduce((total, count) => total + Number(count ?? 0), 0);

      expect(await turnscope(args, "", { TURNSCOPE_STATE: scene.state })).toMatchObject({ code: 0 });

      const sent = collector.spans().map((span) => attributesOf(span)["gen_ai.usage.output_tokens"]);
      const truth = tokensOfTruth(visibleCalls(recordings.find(({ name }) => name === RECORDINGS[agent])));
      expect(sum([...outputIn(before), ...sent])).toBe(truth.output);
      expect(sum(outputIn(read(all)))).toBe(truth.output);
      expect(collector.spans().map(({ spanId }) => spanId)).toContain(spanIdOf(eventsOf(before)[0].uuid));
    });

    test("a snapshot", async () => {
      const { scene, before } = await restoreScene(release, "snapshot", agent);
      scene.growTo(scene.hooks.length);
      const rest = join(scene.root, "rest.atof.jsonl");
      const normalizer = createNormalizer({
        exporters: [atofExporter({ path: rest })],
        transcripts: scene.home,
        timers: false,
        restore: JSON.parse(read(join(scene.root, "snapshot.json"))),
      });

      ingestAll(normalizer, scene.hooks.slice(scene.countAt(STORED_SHARE)));
      await normalizer.shutdown();

      writeFileSync(scene.atof, before + read(rest));
      await expectWhole(scene, agent, before);
    });
  });

  /** The package has been upgraded in place, and nothing else has changed. */
  async function upgradedMachine() {
    const { root } = await restore(release, "install");
    mkdirSync(join(root, "bin"));
    symlinkSync(process.execPath, join(root, "bin/node"));
    symlinkSync(resolve("."), join(root, "package"));
    const home = join(root, "home");
    const env = { HOME: home, TURNSCOPE_STATE: join(root, "state"), PATH: "/usr/bin:/bin" };
    const run = (...args) => start(args, env, root).result;
    const expectGivenBack = async () => {
      expect(await run("uninstall", "all")).toMatchObject({ code: 0, stderr: "" });
      const left = filesUnder(home).map((path) => [path, read(join(home, path))]);
      expect(Object.fromEntries(left)).toEqual(USER_FILES);
    };
    return { root, home, env, run, expectGivenBack };
  }

  test("an install is removed to the byte", async () => (await upgradedMachine()).expectGivenBack());

  test.for([
    ["as it is", false],
    ["once it is installed again", true],
  ])("an install traces to its outputs %s", async ([, installsAgain]) => {
    const { root, home, env, run, expectGivenBack } = await upgradedMachine();
    const hookFiles = [".codex/hooks.json", ".claude/skills/turnscope/hooks/hooks.json"];
    try {
      if (installsAgain) expect(await run("install", "all")).toMatchObject({ code: 0 });
      for (const [index, file] of hookFiles.entries()) {
        const [{ command, args }] = JSON.parse(read(join(home, file))).hooks.SessionStart.at(-1).hooks;
        const input = JSON.stringify({ session_id: `s${index}`, hook_event_name: "SessionStart" });
        // A hook with `args` is run without a shell.
        expect(spawnSync(command, args ?? [], { env, input, shell: !args }).status).toBe(0);
      }
    } finally {
      await expectGivenBack();
    }
    const sessions = endsIn(read(join(root, "trace.atof.jsonl"))).map(({ metadata }) => metadata);
    expect(sessions).toMatchObject([
      { agent_kind: "codex", team: "blue" },
      { agent_kind: "claude-code", team: "blue" },
    ]);
  });
});
