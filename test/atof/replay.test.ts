import { readFileSync } from "node:fs";
import { dirname } from "node:path";
import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { memoryExporter, replay } from "../../src/index.ts";
import { scratch, turnscope } from "../cli/running.ts";
import { mockCollector } from "../exporters/support/collector.ts";
import { saved } from "../logs/replaying.ts";
import { recordings } from "../support/recordings.ts";
import { linesOf } from "./decoding.ts";

const [first, second] = recordings.filter(({ agent }) => agent === "claude-code");
const [HOOKS, OTHER] = [first, second].map(({ directory }) => `${directory}/hooks.jsonl`);

async function replayed(inputs, options = {}) {
  const memory = memoryExporter();
  const problems = [];
  const result = await replay({
    inputs,
    exporters: [memory],
    onDiagnostic: ({ code }) => problems.push(code),
    ...options,
  });
  return { ...memory, ...result, problems, lines: linesOf(memory.events) };
}

const { lines, stats, events } = await replayed([HOOKS]);
const text = lines.join("");

test("piped ATOF sends a collector what the hooks do", async () => {
  const [direct, again] = [await mockCollector(), await mockCollector()];
  await turnscope(["replay", HOOKS, "--otlp", direct.url, "--content"]);
  const result = await turnscope(
    ["replay", "-", "--otlp", again.url, "--content", "--atof", "-"],
    gzipSync(text),
  );
  expect(result).toMatchObject({ code: 0, stdout: text });
  expect(again.spans().length).toBeGreaterThan(3);
  expect(again.spans()).toEqual(direct.spans());
});

test("a folder of pieces is read oldest first, and overlaps count once", async () => {
  const [piece] = saved({
    "traces/a.gz": gzipSync(lines.slice(4).join("")),
    "traces/b.jsonl": lines.slice(0, 6).join(""),
    "traces/notes.txt": "Not a trace.",
  });
  for (const folder of [dirname(piece), dirname(dirname(piece))])
    expect(await replayed([folder])).toMatchObject({
      lines,
      copies: 2,
      problems: [],
      stats: { scopes: stats.scopes },
    });
});

test("a torn end is reported, and its scope is closed", async () => {
  const result = await replayed(saved({ torn: text.slice(0, -20) }));
  expect(result.problems).toEqual(["broken_json"]);
  expect(result.events.at(-1).metadata).toMatchObject({
    scope_role: "session",
    inferred: "end_not_recorded",
  });
});

test("beside hook logs, only a session that they tell of too is left out", async () => {
  const [trace, joined] = saved({ trace: text, joined: text + readFileSync(OTHER, "utf8") });
  const both = [...(await replayed([OTHER])).lines, ...lines].sort();
  expect((await replayed([trace, OTHER])).lines.sort()).toEqual(both);
  expect((await replayed([joined])).lines.sort()).toEqual(both);
  for (const options of [{}, { transcripts: first.home }]) {
    const alone = await replayed([HOOKS], options);
    expect(await replayed([trace, HOOKS], options)).toMatchObject({
      lines: alone.lines,
      problems: ["session_told"],
    });
  }
});

test("attributes are added, and shifting gives new ids that end now", async () => {
  const before = Date.now() * 1000;
  const moved = await replayed(saved({ trace: text }), { shiftToNow: true, attributes: { team: "a" } });
  const last = moved.events.at(-1);
  expect(moved.events.map(({ attributes }) => attributes)).toEqual(events.map(() => ({ team: "a" })));
  expect(last.at).toBeGreaterThanOrEqual(before);
  expect(last.at - last.start.at).toBe(events.at(-1).at - events[0].at);
  expect(moved.ends().filter(({ start }) => text.includes(start.uuid))).toEqual([]);
});

test("a state is refused, for a file and for a pipe", async () => {
  for (const input of [...saved({ trace: text }), "-"]) {
    const result = await turnscope(["replay", input, "--state", scratch()], text);
    expect(result).toMatchObject({ code: 2, stdout: "", stderr: expect.stringContaining("it is ATOF") });
  }
});
