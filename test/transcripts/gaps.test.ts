import {
  appendFileSync,
  mkdirSync,
  readFileSync,
  renameSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { dirname, join, resolve } from "node:path";
import { afterEach, describe, expect, test, vi } from "vitest";
import { createNormalizer, memoryExporter } from "../../src/index.ts";
import { scratch } from "../cli/running.ts";
import { trace } from "../support/recordings.ts";
import { changedHome, filesIn, gapsOf, imported, logOf, mainFileOf, textOf } from "./homes.ts";

afterEach(() => vi.useRealTimers());

const START = Date.parse("2026-06-01T10:00:00Z");

/** The rows of Claude Code's run number `index`, which is ten seconds after the one before and has one call. */
function run(index: number): string {
  const row = (type: string, offset: number, message: object) => ({
    type,
    parentUuid: null,
    promptId: `p${index}`,
    uuid: type + index,
    timestamp: new Date(START + index * 10_000 + offset),
    message,
  });
  const usage = { input_tokens: 1, output_tokens: 100 + index };
  const content = [{ type: "text", text: "Done" }];
  return textOf([
    row("user", 0, { role: "user", content: "Go" }),
    row("assistant", 500, {
      id: `m${index}`,
      model: "m",
      role: "assistant",
      stop_reason: "end_turn",
      content,
      usage,
    }),
  ]);
}

function session(text: string) {
  const home = scratch();
  const path = join(home, "projects/p/s.jsonl");
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text);
  return { path, homes: { "claude-code": home } };
}

const runsCalled = (traced) => traced.ends("llm").map(({ metadata }) => metadata.usage.output_tokens - 100);

const CHANGES = [
  ["cut short", (path) => writeFileSync(path, run(2))],
  ["rewritten to be longer", (path) => writeFileSync(path, run(1) + run(2) + "\n".repeat(2000))],
] as const;

describe.each(CHANGES)("a transcript that is %s", (_, change) => {
  test("while it is followed marks a gap, and its later calls count once", async () => {
    vi.useFakeTimers({ now: START });
    const { path, homes } = session("");
    const [memory, diagnostics] = [memoryExporter(), []];
    const onDiagnostic = (diagnostic) => diagnostics.push(diagnostic);
    const normalizer = createNormalizer({ exporters: [memory], transcripts: homes, onDiagnostic });
    for (const index of [0, 1, 2, 3]) {
      const hook = { session_id: "s", transcript_path: path, prompt_id: `p${index}`, prompt: "Go" };
      normalizer.ingest("claude-code", { ...hook, hook_event_name: "UserPromptSubmit" });
      if (index === 2) change(path);
      else appendFileSync(path, run(index));
      vi.advanceTimersByTime(600);
      normalizer.ingest("claude-code", { ...hook, hook_event_name: "Stop" });
      vi.advanceTimersByTime(9400);
    }
    await normalizer.shutdown();
    expect(runsCalled(memory)).toEqual([0, 1, 2, 3]);
    expect(gapsOf(memory)).toEqual(["transcript_truncated"]);
    expect(memory.ends("session")[0].metadata.calls_without_usage).toBe(1);
    expect(diagnostics).toMatchObject([
      { code: "transcript_truncated", message: expect.stringContaining(path) },
    ]);
  });

  test("between two imports does so too", async () => {
    const { path, homes } = session(run(0) + run(1));
    const first = await imported({ homes, resumable: true });
    change(path);
    const second = await imported({ homes, resumable: true, restore: first.snapshot });
    appendFileSync(path, run(3));
    const third = await imported({ homes, restore: second.snapshot });
    expect([first, second, third].map(runsCalled)).toEqual([[0, 1], [2], [3]]);
    expect([first, second, third].map(gapsOf)).toEqual([[], ["transcript_truncated"], []]);
  });
});

test("a transcript that is written anew with the same rows has no gap", async () => {
  const { path, homes } = session(run(0));
  const first = await imported({ homes, resumable: true });
  writeFileSync(`${path}.new`, run(0) + run(1));
  renameSync(`${path}.new`, path);
  const second = await imported({ homes, restore: first.snapshot });
  expect([runsCalled(second), gapsOf(second), second.diagnostics]).toEqual([[1], [], []]);
});

const [PROMPT, REPLY] = run(1).split("\n");

test.each([
  ["a reply that is cut off", `${run(0)}${REPLY.slice(0, -9)}\n${run(2)}`, 3, ["row_unreadable"]],
  ["a first line that is cut off", `${REPLY.slice(0, 9)}\n${run(2)}`, 1, ["row_unreadable"]],
  ["a last line that is half written", run(0) + REPLY.slice(0, -9), 3, ["row_unreadable"]],
  ["a prompt that is cut off", `${run(0)}${PROMPT.slice(0, -9)}\n${run(2)}`, 3, []],
  ["plain text", `${run(0)}hello\n`, 3, []],
])("%s is named, and marks a gap if it may have held usage", async (_, text, line, gaps) => {
  const { path, homes } = session(text);
  const traced = await imported({ homes });
  expect(traced.diagnostics).toMatchObject([{ message: expect.stringContaining(`Line ${line} of ${path}`) }]);
  expect(gapsOf(traced)).toEqual(gaps);
});

describe.each(["codex/06", "claude-code/06"].map(logOf))("a subagent's file of $agent", (log) => {
  function homeWith(replace: (path: string) => void) {
    const home = changedHome(log);
    const path = filesIn(home).findLast((other) => other !== mainFileOf(home) && other.endsWith(".jsonl"));
    rmSync(path);
    replace(path);
    return { home, path };
  }

  test("that is gone marks a gap in an import", async () => {
    const { home } = homeWith(() => {});
    expect(gapsOf(await imported({ homes: { [log.agent]: home } }))).toEqual(["subagent_transcript_missing"]);
  });

  test("that cannot be read marks a gap beside hooks", async () => {
    const { home, path } = homeWith((gone) => symlinkSync(resolve(mainFileOf(log.home)), gone));
    const traced = await trace(log.hooks, { transcripts: home });
    expect(gapsOf(traced)).toEqual(["transcript_unreadable"]);
    expect(traced.diagnostics).toMatchObject([{ message: expect.stringContaining(path) }]);
  });
});

describe("a bookmark of release 0.1.0", () => {
  /** It counted the observations of its own reader, which may be any number. */
  async function importedByOldReader(homes, taken: number) {
    const { snapshot } = await imported({ homes, resumable: true });
    for (const { bookmarks } of Object.values(snapshot.imported.sessions)) {
      for (const [path, { finishedAt }] of Object.entries(bookmarks))
        bookmarks[path] = { start: 0, taken, finishedAt };
    }
    return snapshot;
  }

  test.each([1, 1000])("that counts %i observations goes on from the same row", async (taken) => {
    const { path, homes } = session(run(0) + run(1));
    const restore = await importedByOldReader(homes, taken);
    appendFileSync(path, run(2));
    const later = await imported({ homes, restore });
    expect([runsCalled(later), later.ends("run").length]).toEqual([[2], 1]);
  });

  test("of a file that yielded nothing is read again", async () => {
    const { path, homes } = session(run(0));
    const rows = readFileSync(path);
    writeFileSync(path, `${"{}".padEnd(rows.length - 1)}\n`);
    const restore = await importedByOldReader(homes, 0);
    writeFileSync(path, rows);
    expect(runsCalled(await imported({ homes, restore }))).toEqual([0]);
  });
});

test("a file whose only call is told at its end is not called empty by a later import", async () => {
  const { path, homes } = session(run(0));
  const errand = join(dirname(path), "s/subagents/agent-acompact-1.jsonl");
  mkdirSync(dirname(errand), { recursive: true });
  writeFileSync(errand, run(1).replace('"end_turn"', "null"));
  const first = await imported({ homes, resumable: true });
  appendFileSync(path, run(2));
  const second = await imported({ homes, restore: first.snapshot });
  expect([runsCalled(first), runsCalled(second), second.diagnostics]).toEqual([[0, 1], [2], []]);
});
