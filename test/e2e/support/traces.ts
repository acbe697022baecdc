// Reads an ATOF file back as a tree that tests can compare with a script.
import { existsSync, readFileSync } from "node:fs";
import { expect, vi } from "vitest";
import { checkAtof } from "../../support/check-atof.ts";
import type { ModelCall } from "./mock-model.ts";

export interface TracedScope {
  readonly role: string;
  readonly name: string;
  readonly input: Record<string, unknown> | null;
  readonly output: Record<string, unknown> | null;
  /** The start's and the end's together. */
  readonly metadata: Record<string, unknown>;
  readonly parent: TracedScope | undefined;
}

export interface Trace {
  readonly text: string;
  /** In the order of their starts. */
  all(role: string): TracedScope[];
}

/** Fails unless the file is valid and every scope in it has ended. */
export function readTrace(path: string): Trace {
  const text = existsSync(path) ? readFileSync(path, "utf8") : "";
  const lines = text.split("\n").filter(Boolean);
  expect(checkAtof(lines).violations).toEqual([]);
  const events = lines.map((line) => JSON.parse(line));
  const ends = new Map(
    events.filter((event) => event.scope_category === "end").map((end) => [end.uuid, end]),
  );
  const scopes = new Map<string, TracedScope>();
  const starts = events.filter((event) => event.scope_category === "start");
  for (const { uuid, parent_uuid, name, data, metadata } of starts.sort((a, b) =>
    a.timestamp.localeCompare(b.timestamp),
  )) {
    const end = ends.get(uuid);
    scopes.set(uuid, {
      ...{ role: metadata.scope_role, name, input: data, output: end.data },
      metadata: { ...metadata, ...end.metadata },
      get parent() {
        return scopes.get(parent_uuid);
      },
    });
  }
  return { text, all: (role) => [...scopes.values()].filter((scope) => scope.role === role) };
}

export const eventually = <Value>(check: () => Value | Promise<Value>): Promise<Value> =>
  vi.waitFor(check, { timeout: 60_000, interval: 50 });

/** For a gateway that writes in its own time: the trace, once this many sessions have ended. */
export function awaitTrace(path: string, sessions: number): Promise<Trace> {
  return eventually(() => {
    const trace = readTrace(path);
    expect(trace.all("session")).toHaveLength(sessions);
    return trace;
  });
}

export const valuesOf = (scopes: readonly TracedScope[], key: string): unknown[] =>
  scopes.map(({ metadata }) => metadata[key]);

/** One llm scope for each request that the model got, with the outcome and tokens that it scripted. */
export function expectModelCalls(trace: Trace, calls: readonly ModelCall[]): void {
  expect(trace.all("llm").map(({ metadata: { outcome, usage } }) => ({ outcome, usage }))).toMatchObject(
    calls.map(({ tokens }) => ({
      outcome: tokens ? "ok" : "error",
      usage: tokens && {
        input_tokens: tokens.input + tokens.cached,
        cache_read_tokens: tokens.cached,
        output_tokens: tokens.output,
      },
    })),
  );
}
