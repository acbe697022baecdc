import {
  appendFileSync,
  linkSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { Draft } from "../../src/outputs/draft.ts";
import { scratch } from "../cli/running.ts";

const EARLIER = '{"uuid":"earlier"}\n';
const LINES = ['{"uuid":"a","data":{"x":"é😀"}}\n', '{"uuid":"b","data":{}}\n', '{"uuid":"c"}\n'];
const OURS = Buffer.from(LINES.join(""));
const THEIRS = '{"uuid":"theirs"}\n';
/** At the ends of lines and beside them, inside a character, and before a brace. */
const CUTS = [0, 1, 19, 25, 28, 34, 35, 36, OURS.length - 1, OURS.length];

/** A run that was killed after `cut` bytes of its draft had reached the file. */
async function killedAt(cut: number, replaces = false) {
  const folder = scratch();
  const file = join(scratch(), "trace.jsonl");
  writeFileSync(file, EARLIER);
  const draft = await Draft.open({ folder, run: "killed" });
  writeFileSync(draft.begin(file, replaces).path, OURS);
  if (cut > 0) linkSync(file, join(folder, "atof.link"));
  appendFileSync(file, OURS.subarray(0, cut));
  async function rerun(committed = "killed"): Promise<void> {
    await Draft.open({ folder, run: "next", committed });
    expect(readdirSync(folder)).toEqual(["atof.json"]);
  }
  return { file, rerun, text: (path = file) => readFileSync(path, "utf8") };
}

test("the draft of a run that stored nothing is dropped", async () => {
  const { rerun, text } = await killedAt(0);
  await rerun("an earlier run");
  expect(text()).toBe(EARLIER);
});

test("a copy that was cut short is completed", async () => {
  for (const cut of CUTS) {
    const { rerun, text } = await killedAt(cut);
    await rerun();
    expect(text()).toBe(EARLIER + OURS);
  }
});

test.each(["", "\n"])("another's line stays whole, when %j stands between it and a torn one", async (gap) => {
  for (const cut of CUTS) {
    const { file, rerun, text } = await killedAt(cut);
    appendFileSync(file, (text().endsWith("\n") ? "" : gap) + THEIRS);
    await rerun();
    const lines = text()
      .replaceAll(/ +$/gm, "")
      .split(/(?<=\n)/);
    expect(lines.filter((line) => line !== THEIRS)).toEqual([EARLIER, ...LINES]);
    expect(lines).toContain(THEIRS);
  }
});

test("a half-written file that was moved is completed where it lies", async () => {
  const { file, rerun, text } = await killedAt(40);
  renameSync(file, `${file}.1`);
  await rerun();
  expect(text(`${file}.1`)).toBe(EARLIER + OURS);
  expect(() => text()).toThrow("ENOENT");
});

test("a half-written file that was deleted gets the whole draft", async () => {
  const { file, rerun, text } = await killedAt(40);
  rmSync(file);
  await rerun();
  expect(text()).toBe(OURS.toString());
});

test("a file is replaced only by a run that was stored", async () => {
  const [stored, lost] = [await killedAt(0, true), await killedAt(0, true)];
  await Promise.all([stored.rerun(), lost.rerun("an earlier run")]);
  expect([stored.text(), lost.text()]).toEqual([OURS.toString(), EARLIER]);
});
