import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { expect, test } from "vitest";
import { trace } from "../support/recordings.ts";
import { expectTokens, tokensOf, tokensOfTruth, visibleCalls } from "../support/truth.ts";
import { changedHome, filesIn, gapsOf, imported, logOf, mainFileOf } from "./homes.ts";
import { shape } from "./live.ts";

const LOG = logOf("codex/06");

/** A Zstandard frame, by RFC 8878. Node 20 has no encoder, so its blocks are stored ones; fixtures/cases has a packed file. */
function frame(blocks: { bytes: Buffer; repeats?: number }[], windowLog = 17): Buffer {
  const parts = blocks.flatMap(({ bytes, repeats }, index) => {
    const header = Buffer.alloc(3);
    header.writeUIntLE(
      ((repeats ?? bytes.length) << 3) | (repeats ? 2 : 0) | Number(index === blocks.length - 1),
      0,
      3,
    );
    return [header, bytes];
  });
  return Buffer.concat([Buffer.from([0x28, 0xb5, 0x2f, 0xfd, 0, (windowLog - 10) << 3]), ...parts]);
}

const blocksOf = (bytes: Buffer) =>
  Array.from({ length: Math.ceil(bytes.length / 999) }, (_, at) => ({
    bytes: bytes.subarray(at * 999, (at + 1) * 999),
  }));
const packed = (bytes: Buffer): Buffer => frame(blocksOf(bytes));

function compress(path: string, pack = packed): void {
  writeFileSync(`${path}.zst`, pack(readFileSync(path)));
  rmSync(path);
}

function compressedHome(pack = packed) {
  const home = changedHome(LOG);
  for (const path of filesIn(home)) compress(path, pack);
  return home;
}

const twoFrames = (bytes: Buffer) =>
  Buffer.concat([packed(bytes.subarray(0, 5000)), packed(bytes.subarray(5000))]);

test.each([packed, twoFrames])("compressed rollouts give the events of plain ones", async (pack) => {
  const traced = await imported({ homes: { codex: compressedHome(pack) } });
  expect(traced.diagnostics).toEqual([]);
  expectTokens(traced, visibleCalls(LOG));
  expect(traced.events).toEqual((await imported({ homes: { codex: LOG.home } })).events);
});

test("they are joined with hooks", async () => {
  const traced = await trace(LOG.hooks, { transcripts: compressedHome() });
  expect(traced.diagnostics).toEqual([]);
  expect(shape(traced)).toEqual(shape(await trace(LOG.hooks, { transcripts: LOG.home })));
});

test("a file that is there in both forms counts once", async () => {
  const home = changedHome(LOG);
  for (const path of filesIn(home))
    writeFileSync(`${path}.zst`, packed(readFileSync(path).subarray(0, 9000)));
  expectTokens(await imported({ homes: { codex: home } }), visibleCalls(LOG));
});

test("a rollout that is compressed, and then resumed, is sent once over three imports", async () => {
  const log = logOf("codex/02");
  const home = changedHome(log);
  const path = mainFileOf(home);
  const whole = readFileSync(path);
  writeFileSync(path, whole.subarray(0, whole.indexOf("\n", whole.indexOf("task_complete")) + 1));
  const options = { homes: { codex: home }, resumable: true };

  const first = await imported(options);
  compress(path);
  const second = await imported({ ...options, restore: first.snapshot });
  writeFileSync(path, whole);
  const third = await imported({ ...options, restore: second.snapshot });

  expect(second.events).toEqual([]);
  expect([first, third].map((traced) => traced.ends("llm").length > 0)).toEqual([true, true]);
  const usages = [first, third].flatMap((traced) => traced.ends("llm").map(({ metadata }) => metadata.usage));
  expect(tokensOf(usages)).toEqual(tokensOfTruth(visibleCalls(log)));
  expect(third.diagnostics).toEqual([]);
});

const BLANKS = Array(1000).fill({ bytes: Buffer.from(" "), repeats: 2 ** 17 });

test.each([
  ["cut off", (bytes) => packed(bytes).subarray(0, -500), "damaged", ["transcript_unreadable"]],
  ["a bomb", (bytes) => frame([...blocksOf(bytes), ...BLANKS]), "1000 times", ["transcript_unreadable"]],
  ["not compressed at all", (bytes) => bytes, "damaged", []],
  ["in need of a vast window", (bytes) => frame(blocksOf(bytes), 30), "window", []],
])("one that is %s is named, and what could be read is marked as short", async (_, pack, cause, gaps) => {
  const home = changedHome(logOf("codex/02"));
  const path = mainFileOf(home);
  compress(path, pack);
  const traced = await imported({ homes: { codex: home } });
  expect(traced.diagnostics).toMatchObject([{ code: "transcript_unavailable" }]);
  expect(traced.diagnostics[0].message).toMatch(new RegExp(`${path}.zst was skipped: .*${cause}`));
  expect(gapsOf(traced)).toEqual(gaps);
  expect(traced.ends("llm").length > 0).toBe(gaps.length > 0);
});
