import { gzipSync } from "node:zlib";
import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { LineSplitter, MAX_RECORD_BYTES } from "../../src/core/lines.ts";
import { readHookLogs } from "../../src/logs/hook-logs.ts";
import { fileInput } from "../../src/logs/input.ts";
import { hook, inputOf, jsonl, linesOf, read } from "./reading.ts";

const claude = linesOf("fixtures/claude-code/05-stop-hook-reentry/hooks.jsonl").map((line) => line.payload);
const codex = linesOf("fixtures/codex/05-stop-reentry/hooks.jsonl").map((line) => line.payload);

test.each([
  ["claude-array.json", claude, []],
  ["claude-bare.jsonl", claude, []],
  ["claude-concatenated.jsonl", claude, []],
  ["claude-ends-only.json", claude.filter((payload) => payload.hook_event_name === "PostToolUse"), []],
  ["claude-inline-timestamp-bom-crlf.jsonl", claude, []],
  ["claude-whole-seconds.ndjson", claude, []],
  ["codex-nanoseconds.jsonl", codex, []],
  ["codex-torn.jsonl", codex.slice(0, -1), ["6 broken_json", "18 broken_json"]],
])("%s holds the payloads of its source", async (name, payloads, problems) => {
  expect(await read([fileInput(`fixtures/shapes/${name}`)])).toMatchObject({ problems });
  expect((await read([fileInput(`fixtures/shapes/${name}`)])).payloads).toEqual(payloads);
});

const content = fc.oneof(fc.jsonValue(), fc.constantFrom('{"a":"\\', "é\u2028😀", "{", [{ a: {} }, {}]));
const payloads = fc
  .array(content, { minLength: 1, maxLength: 6 })
  .map((values) => JSON.parse(JSON.stringify(values.map((value, n) => ({ value, ...hook(n) })))) as object[]);
const style = fc.record({
  indent: fc.constantFrom(0, 2),
  gap: fc.constantFrom("", "\n", "\r\n", ",\n", " "),
});
const chunkSize = fc.integer({ min: 1, max: 300 });

test("any layout gives the same records, in chunks of any size, packed or not", async () => {
  const property = fc.asyncProperty(
    payloads,
    style,
    chunkSize,
    fc.boolean(),
    async (values, { indent, gap }, size, pack) => {
      const body = values.map((value) => JSON.stringify(value, null, indent)).join(gap);
      const text = gap === ",\n" ? `\uFEFF[${body}]` : body;
      const reading = await read([inputOf(pack ? gzipSync(text) : text, size)]);
      expect([reading.payloads, reading.problems]).toEqual([values, []]);
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 300 });
});

test("a record torn at any byte is reported, and costs no other record", async () => {
  const property = fc.asyncProperty(
    payloads,
    style,
    chunkSize,
    fc.nat(),
    fc.nat(),
    fc.boolean(),
    async (values, { indent, gap }, size, pick, cut, glued) => {
      const torn = pick % values.length;
      const texts = values.map((value, index) => {
        const text = JSON.stringify(value, null, indent);
        if (index !== torn) return text + gap;
        return text.slice(0, 1 + (cut % (text.length - 1))) + (glued ? "" : "\n");
      });
      const reading = await read([inputOf(texts.join(""), size)]);
      expect(reading.payloads).toEqual(values.toSpliced(torn, 1));
      expect(reading.problems).toEqual([`${texts.slice(0, torn).join("").split("\n").length} broken_json`]);
    },
  );
  await fc.assert(property, { seed: 2, numRuns: 2000 });
});

test("each bad line is reported with its number", async () => {
  const text = `${jsonl([hook(1)])}hello\n{"a":1}\n{"a":tru}\n{"a":"b\n42\n\n${jsonl([hook(2)])}`;
  for (const size of [1, 7, 1000]) {
    const { records, problems } = await read([inputOf(text, size)]);
    expect(problems).toEqual(["2 not_json", "3 not_a_hook", "4 broken_json", "5 broken_json", "6 not_json"]);
    expect(records.map((record) => record.line)).toEqual([1, 8]);
  }
});

test("an array on one line is streamed", async () => {
  const record = Buffer.from(`${JSON.stringify({ ts: 1798873983, payload: hook(1) })},`);
  async function* endless() {
    yield Buffer.from("[");
    for (;;) yield record;
  }
  const batches = readHookLogs([{ name: "endless", open: endless }], { agents: [], onProblem: () => {} });
  expect((await batches.next()).value[0].payload).toEqual(hook(1));
  await batches.return(undefined);
});

test("a record past the size limit is skipped, and one just below it is read", async () => {
  const sized = (bytes: number) => hook("x".repeat(bytes));
  const { records, problems } = await read([
    jsonl([sized(MAX_RECORD_BYTES + 500_000), sized(MAX_RECORD_BYTES - 100), hook(3)]),
  ]);
  expect(problems).toEqual(["1 record_too_large"]);
  expect(records.map((record) => record.line)).toEqual([2, 3]);
});

describe("bytes", () => {
  const values = Array.from({ length: 3000 }, (_, n) => hook(n));
  const packed = gzipSync(jsonl(values));

  test("gzip files joined end to end are one log", async () => {
    expect((await read([Buffer.concat([packed, packed])])).payloads).toEqual([...values, ...values]);
  });

  test("gzip that is cut short gives what it holds, and says so", async () => {
    const { payloads, problems } = await read([packed.subarray(0, -4)]);
    expect([payloads, problems]).toEqual([values, ["3001 damaged_gzip"]]);
  });

  test.each(["\uFEFF", ""])("UTF-16 is refused by name", async (mark) => {
    const bytes = Buffer.from(mark + jsonl([hook(1)]), "utf16le");
    await expect(read([bytes])).rejects.toThrow("cannot read log: it is UTF-16");
    await expect(read([bytes.swap16()])).rejects.toThrow("UTF-16");
  });

  test("a missing file is refused by name", async () => {
    await expect(read([fileInput("absent.jsonl")])).rejects.toThrow("cannot read absent.jsonl");
  });

  test("lines end only at a line feed, and a long one leaves a gap", () => {
    const bytes = Buffer.from("a\u2028é\n\n123456789\nend");
    for (const size of [1, 4, 100]) {
      const splitter = new LineSplitter(8);
      const lines = [];
      for (let at = 0; at < bytes.length; at += size)
        lines.push(...splitter.push(bytes.subarray(at, at + size)));
      expect([...lines, ...splitter.end()]).toEqual(["a\u2028é", "", undefined, "end"]);
    }
  });
});
