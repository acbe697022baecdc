import { readdirSync, readFileSync } from "node:fs";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { createMasker } from "../../src/masking/masker.ts";
import { checkAtof } from "../support/check-atof.ts";
import { SETTINGS } from "../support/damage.ts";
import { hookLogs, hooksOf, imported, recordings, trace } from "../support/recordings.ts";
import { decode, linesOf, spansOf } from "./decoding.ts";

const attributes = { "user.id": "u1", outcome: "mine", level: 3 };
const sources = [
  ...hookLogs.map(({ title, hooks }) => ({ title, make: () => trace(hooks, { attributes }) })),
  ...recordings.map(({ name, agent, home }) => ({
    title: `${name}'s files`,
    make: () => imported({ homes: { [agent]: home } }),
  })),
];
const NARROW = { behind: 4096, behindDisorder: 2 ** 30, waiting: 2 ** 30 };
const violationsOf = (events) => checkAtof(linesOf(events).join("")).violations;

test.each(sources)("$title gives the same bytes and spans, forwards and backwards", async ({ make }) => {
  const { events } = await make();
  const lines = linesOf(events);
  expect(lines.length).toBeGreaterThan(1);
  const again = decode(lines, { limits: NARROW }).events;
  expect(linesOf(again)).toEqual(lines);
  expect(JSON.stringify(spansOf(again, "run"))).toBe(JSON.stringify(spansOf(events, "run")));
  expect(JSON.stringify(spansOf(decode(lines.toReversed()).events))).toBe(JSON.stringify(spansOf(events)));
});

const stored = readdirSync("fixtures/stored/0.1.0").filter((name) => /^(gateway|replay|import)/.test(name));

test.each(stored)("what 0.1.0 wrote in %s is kept, and what it left open is closed", (name) => {
  const files = JSON.parse(readFileSync(`fixtures/stored/0.1.0/${name}`, "utf8"));
  const lines = files.find(({ text }) => text.startsWith('{"kind":"scope"')).text.split(/(?<=\n)/);
  const { events } = decode(lines);
  const added = events.filter((event) => !lines.includes(linesOf([event])[0]));
  expect(events.length - added.length).toBe(lines.length);
  expect(added.length).toBeGreaterThan(0);
  for (const { metadata } of added)
    expect(metadata).toMatchObject({ inferred: "end_not_recorded", outcome: "unknown" });
  expect(violationsOf(events)).toEqual([]);
});

const sample = recordings.find(({ agent, truth }) => agent === "claude-code" && truth.subagents?.length);
const whole = (await trace(hooksOf(sample.name), { transcripts: sample.home, timers: false })).events;
const lines = linesOf(whole);
const shuffled = (minLength: number) => fc.shuffledSubarray(lines, { minLength });
const RUNS = { ...SETTINGS, numRuns: SETTINGS.numRuns / 10 };

test("shuffling and repeating lines changes no span", () => {
  const spans = JSON.stringify(spansOf(whole));
  fc.assert(
    fc.property(shuffled(lines.length), shuffled(0), fc.nat(lines.length), (all, repeats, at) => {
      const { events, counts } = decode(all.toSpliced(at, 0, ...repeats));
      expect(JSON.stringify(spansOf(events))).toBe(spans);
      expect(counts.repeats).toBe(repeats.length);
    }),
    RUNS,
  );
});

test("whatever lines are cut, the trace is valid and its totals are those of the calls that remain", () => {
  const slices = fc.tuple(fc.nat(lines.length), fc.nat(lines.length)).map(([a, b]) => lines.slice(a, a + b));
  fc.assert(
    fc.property(fc.oneof(shuffled(1), fc.subarray(lines), slices), fc.boolean(), (kept, isNarrow) => {
      const result = decode(kept, isNarrow ? { limits: { ...NARROW, behindDisorder: 4096 } } : {});
      const given = kept.map((line) => JSON.parse(line));
      const uuids = new Set(result.events.map((event) => ("start" in event ? event.start : event).uuid));
      const output = (all) =>
        all.reduce((sum, { metadata }) => sum + (metadata.usage?.output_tokens ?? 0), 0);
      expect(violationsOf(result.events)).toEqual([]);
      expect(given.filter(({ uuid }) => !uuids.has(uuid))).toEqual([]);
      expect(output(result.ends())).toBe(output(given));
    }),
    { ...RUNS, numRuns: SETTINGS.numRuns / 4 },
  );
});

test("ends whose starts were rotated away keep their ids and their trace", () => {
  const ids = (events) =>
    spansOf(events).map(({ traceId, spanId, parentSpanId }) => [traceId, spanId, parentSpanId]);
  const { events, ends } = decode(linesOf(whole.filter(({ kind }) => kind !== "start")));
  expect(ids(events)).toEqual(ids(whole));
  for (const { start } of ends()) expect(start.metadata.inferred).toBe("start_not_recorded");
});

test("an open session is closed with the totals of its calls", () => {
  const [session] = decode(lines.slice(0, -1)).ends("session");
  expect(session.metadata.total_usage.output_tokens).toBeGreaterThan(0);
  expect(session.metadata.total_usage).toEqual(whole.at(-1).metadata.total_usage);
});

test("lines in our order do not wait, even when repeated, and too many that do are refused", () => {
  const limits = { ...NARROW, waiting: lines.join("").length / 2 };
  const { events, writtenEarly } = decode([...lines, ...lines], { limits });
  expect(linesOf(events)).toEqual(lines);
  expect(writtenEarly).toBeGreaterThan(lines.length - 10);
  expect(() => decode(lines.toReversed(), { limits })).toThrow(/would wait in memory/);
});

test("stricter masking reaches ids, names, labels and content", () => {
  const { session_id } = whole[0].metadata;
  const labelled = linesOf(whole.map((event) => ({ ...event, attributes: { team: "Agent" } })));
  const masker = createMasker({ patterns: [new RegExp(session_id), /Agent/] });
  const text = linesOf(decode(labelled, { masker }).events).join("");
  expect(lines.join("")).toContain('"name":"Agent"');
  expect(text).not.toMatch(new RegExp(`${session_id}|Agent`));
  expect(linesOf(decode(lines, { content: false }).events).join("")).not.toMatch(
    /"data":\{|"details"|"error":/,
  );
});

test("a line far out of place and a value of the wrong type are reported", () => {
  const codesOf = (given: string[]): string[] => {
    const codes: string[] = [];
    decode(given, { limits: { ...NARROW, behind: 0 }, report: ({ code }) => codes.push(code) });
    return codes;
  };
  const isCall = (line: string): boolean => line.includes('"category":"llm"');
  expect(codesOf(lines)).toEqual([]);
  expect(codesOf([...lines.filter((line) => !isCall(line)), ...lines.filter(isCall)])).toEqual(["atof_late"]);
  expect(codesOf(lines.map((line) => line.replace('"run_seq":0', '"run_seq":"0"')))).toEqual([
    "atof_bad_value",
  ]);
});
