import { createHash } from "node:crypto";
import { Writable } from "node:stream";
import type { Diagnostic } from "../../../src/core/diagnostics.ts";
import type { EndMetadata, Mark, Role, ScopeEnd, ScopeEvent, ScopeStart } from "../../../src/core/events.ts";
import type { Exporter } from "../../../src/exporters/exporter.ts";

/** 2026-09-01T10:00:00Z */
export const T0 = 1_788_256_800_000_000;
export const IDENTITY = { session_id: "s-1", agent_kind: "pi" };

export function uuidOf(label: string): string {
  const hex = createHash("sha256").update(label).digest("hex");
  return hex.replace(/^(.{8})(.{4})(.{4})(.{4})(.{12}).*/, "$1-$2-$3-$4-$5");
}

/** The label is the scope's name, and gives its uuid. */
export function startOf(
  role: Role,
  label: string,
  parent?: ScopeStart,
  more: Partial<ScopeStart> = {},
): ScopeStart {
  return {
    kind: "start",
    uuid: uuidOf(label),
    parentUuid: parent?.uuid ?? null,
    role,
    name: label,
    at: T0,
    data: null,
    ...more,
    metadata: { ...parent?.metadata, ...IDENTITY, scope_role: role, ...more.metadata },
  };
}

export function endOf(
  start: ScopeStart,
  metadata: Partial<EndMetadata> = {},
  more: Partial<ScopeEnd> = {},
): ScopeEnd {
  return {
    kind: "end",
    start,
    at: start.at + 1000,
    data: null,
    metadata: { ...start.metadata, outcome: "ok", ...metadata },
    attributes: start.attributes,
    marks: [],
    omittedMarks: 0,
    sessionUuid: uuidOf("session"),
    runUuid: start.role === "session" ? undefined : uuidOf("run"),
    ...more,
  };
}

export function markOf(name: string, parent: ScopeStart, more: Partial<Mark> = {}): Mark {
  const base = { uuid: uuidOf(name), parentUuid: parent.uuid, name, at: parent.at + 1 };
  return { kind: "mark", ...base, data: null, metadata: IDENTITY, ...more };
}

/** A session with one of everything. All of its content, and nothing else, holds the word PRIVATE. */
export function sampleSession(): ScopeEvent[] {
  const attributes = { "user.id": "u-7" };
  const counters = { ...IDENTITY, run_seq: 0, attempt_index: 1, turn_seq: 2 };
  const session = startOf("session", "session", undefined, { attributes, data: { cwd: "/PRIVATE" } });
  const run = startOf("run", "run", session, {
    at: T0 + 1,
    data: { prompt: "PRIVATE prompt" },
    metadata: { ...IDENTITY, run_seq: 0 },
    attributes,
  });
  const turn = startOf("turn", "turn", run, { at: T0 + 2, metadata: counters, attributes });
  const llm = startOf("llm", "m-1", turn, {
    at: T0 + 3,
    model: "m-1",
    data: { messages: [{ role: "user", content: "PRIVATE prompt" }] },
    attributes,
  });
  const call = { id: "c-1", name: "bash", arguments: { command: "ls PRIVATE" } };
  const tool = startOf("tool", "bash", turn, {
    at: T0 + 2000,
    toolCallId: "c-1",
    data: call.arguments,
    attributes,
  });
  const mark = markOf("permission", tool, { data: { note: "PRIVATE note" }, metadata: counters });
  const subagent = startOf("subagent", "explore", run, { at: T0 + 2500, attributes });
  const usage = { input_tokens: 120, output_tokens: 30, cache_read_tokens: 100, cache_write_tokens: 5 };
  const totals = { total_usage: usage, total_cost_usd: 0.0125 };
  return [
    session,
    run,
    turn,
    llm,
    endOf(
      llm,
      { provider: "anthropic", usage, cost_usd: 0.0125, finish_reason: "tool_use" },
      { data: { content: "PRIVATE thought", tool_calls: [call] } },
    ),
    tool,
    mark,
    subagent,
    endOf(
      tool,
      { outcome: "error", exit_code: 2 },
      { data: { result: "PRIVATE result" }, error: "PRIVATE error", marks: [mark] },
    ),
    endOf(subagent, { outcome: "unknown", inferred: "session_ended" }),
    endOf(turn, totals, { at: T0 + 1_500_000 }),
    endOf(
      run,
      { ...totals, attempts: 2, failed_tools: 1, llm_retries: 1, retried: true },
      { at: T0 + 61_000_000, data: { answer: "PRIVATE answer" } },
    ),
    endOf(session, totals, { at: T0 + 7_260_000_000 }),
  ];
}

export function toolEnds(count: number): ScopeEnd[] {
  const turn = startOf("turn", "turn");
  return Array.from({ length: count }, (_, index) => endOf(startOf("tool", `tool-${index}`, turn)));
}

/** Opens an exporter, and returns the list to which its diagnostics are added. */
export function watch(exporter: Exporter): Diagnostic[] {
  const diagnostics: Diagnostic[] = [];
  exporter.open?.((diagnostic) => diagnostics.push(diagnostic));
  return diagnostics;
}

/** An exporter's whole life. */
export async function exportAll(exporter: Exporter, events: readonly ScopeEvent[]): Promise<Diagnostic[]> {
  const diagnostics = watch(exporter);
  for (const event of events) exporter.export(event);
  await exporter.shutdown?.();
  return diagnostics;
}

export function countOf(diagnostics: readonly Diagnostic[], code: string): number {
  return diagnostics.reduce((sum, each) => sum + (each.code === code ? (each.count ?? 1) : 0), 0);
}

/** A stream that keeps what it is given, and takes a turn of the event loop for each write. */
export function capture(): { stream: Writable; text(): string } {
  const chunks: Buffer[] = [];
  const stream = new Writable({
    write(chunk, _encoding, done): void {
      chunks.push(chunk);
      setImmediate(done);
    },
  });
  return { stream, text: () => Buffer.concat(chunks).toString() };
}
