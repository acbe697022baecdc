import { stripVTControlCharacters } from "node:util";
import { describe, expect, it } from "vitest";
import type { ScopeEvent } from "../../src/core/events.ts";
import { memoryExporter } from "../../src/exporters/memory.ts";
import { nestScopes } from "../../src/exporters/scope-tree.ts";
import { treeExporter } from "../../src/exporters/tree.ts";
import { renderTree, type TreeStyle } from "../../src/exporters/tree-text.ts";
import { capture, endOf, exportAll, IDENTITY, sampleSession, startOf, T0 } from "./support/events.ts";

const session = startOf("session", "session");

function draw(events: ScopeEvent[], style?: TreeStyle): string {
  return nestScopes(events)
    .map((root) => renderTree(root, style))
    .join("");
}

it("prints a session of many pages as renderTree draws it", async () => {
  const runs = Array.from({ length: 3 }, (_, run) => startOf("run", `run-${run}`, session));
  const tools = Array.from({ length: 900 }, (_, index) =>
    startOf("tool", `é😀${index}`, runs[index % 3], { at: T0 + ((index * 7) % 100) }),
  );
  const starts = [session, ...runs, ...tools];
  const events = [...starts, ...starts.toReversed().map((start) => endOf(start))];
  const { stream, text } = capture();
  await exportAll(treeExporter({ stream }), events);
  expect(text().split("\n")).toHaveLength(starts.length + 1);
  expect(text()).toBe(draw(events));
});

describe("renderTree", () => {
  it("shows every outcome, count and inference in its exact form", () => {
    expect(draw(sampleSession(), { exact: true }).split("\n")).toEqual([
      "session pi s-1  ok  2h 1m  120 in / 30 out, $0.0125",
      '└─ run 0 "PRIVATE prompt"  ok  1m 1s  2 attempts, 1 model retry, 1 failed tool, 120 in / 30 out, $0.0125',
      "   ├─ turn 2 (attempt 1)  ok  1.5s  120 in / 30 out, $0.0125",
      "   │  ├─ llm m-1  ok  1ms  120 in / 30 out, $0.0125",
      '   │  └─ tool bash "ls PRIVATE"  error  1ms  exit 2',
      "   └─ subagent explore  unknown  1ms  inferred: session_ended",
      "",
    ]);
  });

  it("says so when a total lacks some calls", () => {
    const totals = { total_usage: { input_tokens: 9, output_tokens: 1 }, total_cost_usd: 2 };
    const end = endOf(session, { ...totals, calls_without_usage: 1, calls_without_cost: 1 });
    expect(draw([session, end], { durations: false })).toMatch(
      /^session pi s-1 {2}≥9 in \/ ≥1 out, ≥\$2.00\n\n≥ marks/,
    );
  });

  it("orders children by their starts, not by their arrival", () => {
    const late = startOf("tool", "late", session, { at: T0 + 9 });
    const early = startOf("tool", "early", session, { at: T0 + 1 });
    expect(draw([session, late, early], { durations: false })).toBe(
      "session pi s-1  running  2 tools\n├─ tool early  running\n└─ tool late  running\n",
    );
  });

  it("adds only colour when asked for colour", () => {
    const coloured = draw(sampleSession(), { colour: true });
    expect(coloured).toContain("\x1b[31mfailed\x1b[0m");
    expect(stripVTControlCharacters(coloured)).toBe(draw(sampleSession()));
  });

  it("keeps control characters inert and hints short", () => {
    const evil = "a\x1b]0;title\x07\r\n\x9b\u202e";
    const root = { ...session, metadata: { ...IDENTITY, session_id: evil } };
    const tool = startOf("tool", evil, session, { data: { command: evil + "😀".repeat(9999) } });
    const text = draw([root, tool, endOf(tool, { purpose: evil, inferred: evil })]);
    expect(text.split("\n")).toHaveLength(3);
    expect(text.replaceAll("\n", "")).not.toMatch(/\p{C}/u);
    expect(text).toContain('😀…"');
    expect(text.length).toBeLessThan(600);
  });

  it("draws 20,000 nested subagents in lines of bounded width", () => {
    const starts = [session];
    for (let depth = 0; depth < 20_000; depth++) starts.push(startOf("subagent", `${depth}`, starts.at(-1)));
    const lines = draw(starts).trimEnd().split("\n");
    expect(lines).toHaveLength(starts.length);
    expect(lines.at(-1)).toMatch(/^ {1,200}└─ subagent 19999 {2}running$/);
  });
});

describe("treeExporter", () => {
  it("prints each of two interleaved sessions when it ends", async () => {
    const { stream, text } = capture();
    const exporter = treeExporter({ stream });
    const other = startOf("session", "other", undefined, { metadata: { ...IDENTITY, session_id: "s-2" } });
    for (const event of [other, ...sampleSession()]) exporter.export(event);
    await exporter.flush();
    expect(text()).toBe(draw(sampleSession()));
    await exportAll(exporter, [endOf(other)]);
    expect(text()).toBe(`${draw(sampleSession())}\n${draw([other, endOf(other)])}`);
    expect(stream.writableEnded).toBe(false);
  });
});

describe("memoryExporter", () => {
  it("offers the events as they came, nested, and by role", async () => {
    const memory = memoryExporter();
    await exportAll(memory, sampleSession());
    expect(memory.events).toEqual(sampleSession());
    expect(memory.ends("tool").map((end) => end.metadata.outcome)).toEqual(["error"]);
    expect(memory.ends()).toHaveLength(6);
    expect(memory.tree()[0]?.children[0]?.children[0]?.children[1]).toMatchObject({
      start: { name: "bash" },
      end: { error: "PRIVATE error" },
      marks: [{ name: "permission" }],
    });
    memory.clear();
    expect(memory.tree()).toEqual([]);
  });
});
