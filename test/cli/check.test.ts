import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { jsonl } from "../logs/reading.ts";
import { turnscope } from "./running.ts";

const scope = {
  kind: "scope",
  atof_version: "0.1",
  uuid: "a",
  parent_uuid: null,
  name: "n",
  category: "agent",
  attributes: [],
};
const start = { ...scope, scope_category: "start", timestamp: 1 };
const valid = jsonl([start, { ...scope, scope_category: "end", timestamp: 2 }]);

test("accepts a valid stream, packed or not", async () => {
  for (const input of [valid, gzipSync(valid)]) {
    expect(await turnscope(["check", "-"], input)).toEqual({
      code: 0,
      stdout: "stdin: valid ATOF (1 scope, 0 marks)\n",
      stderr: "",
    });
  }
});

test("names each violation with its line, and exits 1", async () => {
  const input = `\n${jsonl([start])}oops\n`;
  expect(await turnscope(["check", "-", "--quiet"], input)).toMatchObject({
    code: 1,
    stdout:
      "stdin:2: the scope starts and never ends [missing_end]\nstdin:3: the line is not one JSON object [not_json]\n",
  });
  const { code, stdout } = await turnscope(["check", "-", "--json"], input);
  expect([code, JSON.parse(stdout)]).toMatchObject([
    1,
    { valid: false, violations: [{ line: 2 }, { line: 3 }] },
  ]);
});

test.each([
  ["-", "", "holds no ATOF events"],
  ["-", gzipSync(valid).subarray(0, -4), "gzip data is damaged"],
  ["fixtures/shapes/claude-bare.jsonl", "", "holds no ATOF events"],
  ["fixtures", "", "cannot read fixtures"],
  ["absent\x1b[2J", "", "cannot read absent\\u001b[2J"],
])("unusable input %# exits 2 with one line", async (path, input, reason) => {
  const { code, stdout, stderr } = await turnscope(["check", path], input);
  expect([code, stdout, stderr.split("\n")]).toEqual([2, "", [expect.stringContaining(reason), ""]]);
});
