import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Writable } from "node:stream";
import * as fc from "fast-check";
import { describe, expect, it, onTestFinished } from "vitest";
import { atofLine } from "../../src/atof/line.ts";
import type { JsonObject } from "../../src/core/events.ts";
import { atofExporter } from "../../src/exporters/atof.ts";
import {
  capture,
  countOf,
  endOf,
  exportAll,
  sampleSession,
  startOf,
  toolEnds,
  uuidOf,
  watch,
} from "./support/events.ts";

const session = startOf("session", "session");

function scratchFile(): string {
  const folder = mkdtempSync(join(tmpdir(), "turnscope-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  return join(folder, "trace.jsonl");
}

/** Runs a script in a process of its own, with `exporter` writing to `path` and `event` at hand. */
function runScript(path: string, script: string, shellSetUp = ":"): string {
  const source = `import { atofExporter } from "${new URL("../../dist/exporters/atof.js", import.meta.url)}";
    const exporter = atofExporter({ path: ${JSON.stringify(path)} });
    const event = ${JSON.stringify(session)};
    ${script}`;
  const command = `${shellSetUp}; exec "$0" --input-type=module -e "$1"`;
  return execFileSync("sh", ["-c", command, process.execPath, source], { encoding: "utf8" });
}

describe("atofLine", () => {
  const lines = sampleSession().map((event) => JSON.parse(atofLine(event)));

  it("writes a tool's end with the fields of ATOF 0.1", () => {
    expect(lines.findLast((line) => line.name === "bash")).toEqual({
      kind: "scope",
      scope_category: "end",
      atof_version: "0.1",
      uuid: uuidOf("bash"),
      parent_uuid: uuidOf("turn"),
      timestamp: "2026-09-01T10:00:00.003000Z",
      name: "bash",
      category: "tool",
      category_profile: { tool_call_id: "c-1" },
      attributes: [],
      data: { result: "PRIVATE result" },
      metadata: {
        scope_role: "tool",
        session_id: "s-1",
        agent_kind: "pi",
        run_seq: 0,
        attempt_index: 1,
        turn_seq: 2,
        outcome: "error",
        exit_code: 2,
        error: "PRIVATE error",
        "user.id": "u-7",
      },
    });
  });

  it("gives each role its category and profile", () => {
    const starts = lines.filter((line) => line.scope_category === "start");
    expect(starts.map((line) => [line.metadata.scope_role, line.category, line.category_profile])).toEqual([
      ["session", "agent", null],
      ["run", "agent", null],
      ["turn", "function", null],
      ["llm", "llm", { model_name: "m-1" }],
      ["tool", "tool", { tool_call_id: "c-1" }],
      ["subagent", "agent", null],
    ]);
    expect(starts[0].parent_uuid).toBeNull();
  });

  it("keeps a mark's content out of data, and the fields of scopes off it", () => {
    const mark = lines.find((line) => line.kind === "mark");
    expect(mark).toMatchObject({ data: null, metadata: { details: { note: "PRIVATE note" } } });
    expect(mark).not.toHaveProperty("attributes");
    expect(mark).not.toHaveProperty("scope_category");
  });

  it("renames a caller's attribute that would pass for ours", () => {
    const attributes = JSON.parse('{"session_id":"x","outcome":"ok","__proto__":1,"constructor":true}');
    const { metadata } = JSON.parse(atofLine({ ...session, attributes }));
    expect(Object.entries(metadata)).toEqual([
      ...Object.entries(session.metadata),
      ["attribute.session_id", "x"],
      ["attribute.outcome", "ok"],
      ["__proto__", 1],
      ["constructor", true],
    ]);
  });

  it("carries any text on one line", () => {
    const text = fc.oneof(
      fc.string(),
      fc.string({ unit: "binary" }),
      fc.constantFrom("a\n", "\ud800", '\\"'),
    );
    const property = fc.property(text, (name) => {
      const data: JsonObject = { name };
      const line = atofLine(
        endOf({ ...session, role: "tool", name, toolCallId: name }, {}, { data, error: name }),
      );
      expect(line.indexOf("\n")).toBe(line.length - 1);
      expect(JSON.parse(Buffer.from(line).toString())).toMatchObject({
        name,
        data,
        category_profile: { tool_call_id: name },
        metadata: { error: name },
      });
    });
    fc.assert(property, { seed: 1, numRuns: 300 });
  });
});

describe("atofExporter to a file", () => {
  it.each([
    ["a new file", undefined, ""],
    ["a file of whole lines", "old\n", "old\n"],
    ["a file that ends in a torn line", "old\ntor", "old\ntor\n"],
  ])("appends to %s, which only its owner may read", async (_, before, kept) => {
    const path = scratchFile();
    if (before) writeFileSync(path, before, { mode: 0o644 });
    expect(await exportAll(atofExporter({ path }), [session])).toEqual([]);
    expect(readFileSync(path, "utf8")).toBe(kept + atofLine(session));
    expect(statSync(path).mode & 0o777).toBe(0o600);
  });

  it("writes its lines and lets the process end, with no flush", () => {
    const path = scratchFile();
    runScript(path, "exporter.export(event);");
    expect(readFileSync(path, "utf8")).toBe(atofLine(session));
  });

  it("leaves no torn line when the file cannot grow, and counts the loss", () => {
    const path = scratchFile();
    const script = `exporter.open(({ code, count }) => console.log(code, count));
      for (const lines of [1, 100, 1]) {
        for (let line = 0; line < lines; line++) exporter.export(event);
        await exporter.flush();
      }`;
    expect(runScript(path, script, "ulimit -f 4")).toBe("export_failed 100\n");
    expect(readFileSync(path, "utf8")).toBe(atofLine(session).repeat(2));
  });

  it("throws at construction on bad options", () => {
    expect(() => atofExporter({ path: join(scratchFile(), "missing", "a") })).toThrow(/ENOENT/);
    expect(() => atofExporter({} as never)).toThrow(/path or a writable stream/);
    expect(() => atofExporter({ path: scratchFile(), maxQueueBytes: 0 })).toThrow(/maxQueueBytes/);
  });
});

describe("atofExporter to a stream", () => {
  const ends = toolEnds(2000);

  it("loses nothing for a producer that awaits ready, and leaves the stream as it was", async () => {
    const { stream, text } = capture();
    const exporter = atofExporter({ stream, maxQueueBytes: 20_000 });
    const diagnostics = watch(exporter);
    for (const end of ends) {
      exporter.export(end);
      await exporter.ready();
    }
    await exporter.shutdown();
    expect(diagnostics).toEqual([]);
    expect(text()).toBe(ends.map(atofLine).join(""));
    expect([stream.writableEnded, stream.listenerCount("error")]).toEqual([false, 0]);
  });

  it("counts what a producer that never waits overflows", async () => {
    const { stream, text } = capture();
    const diagnostics = await exportAll(atofExporter({ stream, maxQueueBytes: 20_000 }), ends);
    expect(text().length).toBeLessThanOrEqual(20_000);
    expect(text().split("\n").length - 1 + countOf(diagnostics, "export_queue_full")).toBe(ends.length);
  });

  it("reports a broken stream rather than throwing", async () => {
    const stream = new Writable({ write: (_chunk, _encoding, done) => done(new Error("EPIPE")) });
    const diagnostics = await exportAll(atofExporter({ stream }), ends);
    expect(diagnostics[0]?.message).toContain("EPIPE");
    expect(countOf(diagnostics, "export_failed")).toBe(ends.length);
    expect(stream.listenerCount("error")).toBeLessThanOrEqual(1);
  });

  it("counts events that come after shutdown", async () => {
    const exporter = atofExporter({ stream: capture().stream });
    const diagnostics = await exportAll(exporter, []);
    exporter.export(session);
    expect(countOf(diagnostics, "export_closed")).toBe(1);
  });
});
