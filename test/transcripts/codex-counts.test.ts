import { expect, test } from "vitest";
import { answer, completed, count, event, meta, prompt, read, row, started, turn } from "./rollouts.ts";

const usageOf = (input_tokens) => ({ input_tokens, output_tokens: input_tokens / 10 });
const record = (at, input, response_id = `resp_${at}`) =>
  row(at, "token_usage_record", { response_id, usage: usageOf(input) });
const total = (at, input) => event(at, "token_count", { info: { total_token_usage: usageOf(input) } });
const counted = (at, ...counts) => [
  started(at),
  prompt(at, "Go"),
  answer(at + 3),
  ...counts,
  completed(at + 3),
];

test.each([
  [
    "a record and then a count",
    counted(1, record(4, 1000), count(4, 1000)),
    counted(10, record(13, 2000), count(13, 2000, 3000)),
  ],
  [
    "a count and then a record",
    counted(1, count(4, 1000), record(4, 1000)),
    counted(10, count(13, 2000, 3000), record(13, 2000)),
  ],
  [
    "records, until an older version resumes",
    counted(1, record(4, 1000), count(4, 1000)),
    turn(10, "Go", 2000, 3000),
  ],
  [
    "counts, until a newer version resumes",
    turn(1, "Go", 1000),
    counted(10, record(13, 2000), count(13, 2000, 3000)),
  ],
  [
    "records with one response id",
    counted(1, record(4, 1000, "resp")),
    counted(10, record(13, 2000, "resp")),
  ],
  ["running totals alone", counted(1, total(4, 1000)), counted(10, total(13, 3000), total(13, 3000))],
])("each call counts once in a thread that has %s", async (_, first, second) => {
  expect((await read([meta(0), ...first, ...second])).inputs).toEqual([1000, 2000]);
});
