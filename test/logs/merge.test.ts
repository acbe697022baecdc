import * as fc from "fast-check";
import { expect, test } from "vitest";
import { hook, inputOf, jsonl, read } from "./reading.ts";

const at = (second: number, n: number | string = second) => ({ ts: 1798873983 + second, payload: hook(n) });
const order = async (...logs: unknown[][]) =>
  (await read(logs.map(jsonl))).payloads.map((payload) => payload.n);

test("merges by time, and keeps each log's order when its clock steps back", async () => {
  expect(await order([at(1), at(5), at(3)], [], [at(2), at(4), at(6)])).toEqual([1, 2, 4, 5, 3, 6]);
});

test("equal payloads at other times, or within one log, are real", async () => {
  expect(await order([at(1, "a"), at(1, "a")], [at(1, "a"), at(2, "a")])).toEqual(["a", "a", "a"]);
});

test("logs without times follow one another, and share only what overlaps", async () => {
  expect(await order([..."axb"].map(hook), [..."cxd"].map(hook))).toEqual([..."axbcxd"]);
});

test("a copy that lost its times counts once", async () => {
  expect(await order([hook(1), hook(2)], [at(1), at(2)])).toEqual([1, 2]);
});

test("overlapping slices of a log give the log", async () => {
  const property = fc.asyncProperty(
    fc.nat(20),
    fc.nat(20),
    fc.boolean(),
    fc.integer({ min: 30, max: 500 }),
    async (a, b, timed, size) => {
      const log = Array.from({ length: 20 }, (_, n) => (timed ? at(n >> 2, n) : hook(n)));
      const slices = [log.slice(0, Math.max(a, b)), log.slice(Math.min(a, b)), log];
      const { payloads, copies } = await read(slices.map((slice) => inputOf(jsonl(slice), size)));
      expect(payloads.map((payload) => payload.n)).toEqual([...log.keys()]);
      expect(copies).toBe(20 + Math.abs(a - b));
    },
  );
  await fc.assert(property, { seed: 3 });
});
