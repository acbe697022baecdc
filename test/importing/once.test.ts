import { appendFileSync, renameSync, rmSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { holdOf, hookHold, sessionOf } from "../../src/store/receipts.ts";
import { hookLogs, imported, recordings, trace } from "../support/recordings.ts";
import { deliver, describeDelivery, endsOf, factsOf, truthOf, wholeOf } from "./each-recording.ts";
import { expectRooted, expectTotals, HOUR, Scene, tokensIn, withRole } from "./scene.ts";

describeDelivery(({ name }) => /^(?:pi\/06|codex\/08|claude-code\/06)/.test(name), 5);

const named = (name) => recordings.find((recording) => recording.name.startsWith(name));

describe.each(["pi/03", "codex/02", "claude-code/02"])("%s", (name) => {
  const recording = named(name);
  const inRun = (seq) => (end) => end.metadata.run_seq === seq;
  const liveEnds = async () =>
    endsOf(
      await trace(hookLogs.find((log) => log.name === recording.name).hooks, { transcripts: recording.home }),
    );

  test("a run that the gateway missed is sent alone, with its root", async () => {
    const [scene, live] = [new Scene(recording).write(), await liveEnds()];
    deliver(
      scene,
      live.filter((end) => !inRun(1)(end)),
    );
    const sent = await scene.import();

    expect(withRole(sent, "run")).toHaveLength(1);
    expect(tokensIn(sent)).toEqual(tokensIn(live.filter(inRun(1))));
    expectRooted(sent);
    expectTotals(sent);
  });

  test("a run that the gateway has open is left to it, for a day", async () => {
    const [scene, live] = [new Scene(recording).write(), await liveEnds()];
    const { start } = withRole(live, "run").at(-1);
    const isOpen = inRun(start.metadata.run_seq);
    deliver(
      scene,
      live.filter((end) => !isOpen(end)),
    );
    scene.ledger.hold(sessionOf(start.metadata), holdOf(start));

    scene.setClock(scene.times.at(-1) + 5 * HOUR);
    expect(await scene.import()).toEqual([]);
    scene.setClock(scene.times.at(-1) + 25 * HOUR);
    expect(tokensIn(await scene.import())).toEqual(tokensIn(live.filter(isOpen)));
  });

  test("all before a gateway's first hook is left to it, until a later run has ended", async () => {
    const scene = new Scene(recording).write();
    const [{ metadata }] = await wholeOf(recording);
    const heardAt = (scene.times.at(-1) + 60_000) * 1000;
    scene.ledger.hold(sessionOf(metadata), hookHold("history", heardAt));
    scene.setClock(scene.times.at(-1) + 5 * HOUR);

    expect(await scene.import()).toEqual([]);
    scene.ledger.releaseHooks(sessionOf(metadata), heardAt + 1);
    expect(tokensIn(await scene.import())).toEqual(truthOf(recording));
  });

  test("what was held back is sent even after its session has left the window", async () => {
    const scene = new Scene(recording);
    const { at } = withRole(await wholeOf(recording), "llm").find(({ metadata }) => metadata.run_seq === 0);
    scene.write((row) => row.at <= at / 1000).setClock(at / 1000 + HOUR);
    await scene.import({ since: Date.now() - 24 * HOUR });
    scene.setClock(at / 1000 + 25 * HOUR);
    await scene.import({ since: Date.now() - 24 * HOUR });

    expect(factsOf(scene.ends)).toHaveLength(factsOf(await wholeOf(scene)).length);
    expect(withRole(scene.ends, "session")).toHaveLength(1);
  });
});

describe.each(recordings.filter(({ name }) => /fork/.test(name)))("$name", (recording) => {
  test("deleting any file after all were sent repeats nothing", async () => {
    const scene = new Scene(recording).write();
    await scene.import();
    for (const { path } of scene.files) {
      scene.write();
      rmSync(path);
      expect(await scene.import()).toEqual([]);
    }
  });
});

test("an unmarked copy of a session that is not read again adds no tokens", async () => {
  const recording = named("claude-code/02");
  const scene = new Scene(recording).write();
  await scene.import();
  const { path, rows } = scene.files.find((file) => file.path.endsWith(".jsonl"));
  const id = /([^/]+)\.jsonl$/.exec(path)[1];
  appendFileSync(path.replace(id, "copy"), rows.map(({ line }) => line.replaceAll(id, "copy")).join(""));
  await scene.import();

  expect(tokensIn(scene.ends)).toEqual(truthOf(recording));
});

test("a session that grew and was archived sends only its new calls", async () => {
  const recording = named("codex/02");
  const scene = new Scene(recording);
  const { at } = withRole(await wholeOf(recording), "run")[0];
  await scene.write((row) => row.at <= at / 1000).import();
  scene.write();
  renameSync(`${scene.home}/sessions`, `${scene.home}/archived_sessions`);
  await scene.import();

  expect(tokensIn(scene.ends)).toEqual(truthOf(recording));
  expectTotals(scene.ends);
});

test.each(["pi/03", "codex/02", "claude-code/02"])(
  "of %s, only what release 0.1.0 had not sent is sent",
  async (name) => {
    const recording = named(name);
    const scene = new Scene(recording);
    const { at } = withRole(await wholeOf(recording), "run")[0];
    scene.write((row) => row.at <= at / 1000);
    const before = await imported({ homes: { [scene.agent]: scene.home }, resumable: true });
    const earlier = before.snapshot;

    expect(await scene.import({ earlier })).toEqual([]);
    await scene.write((row, index) => index === 0 || row.at > at / 1000).import({ earlier });

    expect(tokensIn([...endsOf(before), ...scene.ends])).toEqual(truthOf(recording));
    expectRooted(scene.ends);
    expectRooted([...endsOf(before), ...scene.ends]);
  },
);
