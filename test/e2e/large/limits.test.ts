/** Input past each limit, given to a process with a small heap. A hang would meet the test's deadline. */
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { scratch, turnscope } from "../../cli/running.ts";

const MIB = 2 ** 20;
const line = (payload, agent = "codex") =>
  `${JSON.stringify({ ts: 1.8e12, agent, payload: { session_id: "s", ...payload } })}\n`;
const GOOD = line({ hook_event_name: "SessionStart" });
const many = (count, make) => Array.from({ length: count }, (_, at) => make(at)).join("");
const nested = (depth) => "[".repeat(depth) + "]".repeat(depth);

function capped(args, content) {
  const path = join(scratch(), "input");
  writeFileSync(path, content);
  return turnscope(
    args.map((arg) => (arg === "FILE" ? path : arg)),
    "",
    { NODE_OPTIONS: "--max-old-space-size=400", HOME: scratch() },
  );
}

async function replayed(content) {
  const { code, stdout } = await capped(["replay", "FILE", "--json"], content);
  expect(code).toBe(0);
  const summary = JSON.parse(stdout);
  return { ...summary, codes: summary.problems.map(({ code }) => code) };
}

test("a record of a gigabyte is skipped without being held, and the next is read", async () => {
  const block = gzipSync("x".repeat(64 * MIB));
  const summary = await replayed(
    Buffer.concat([gzipSync('{"a":"'), ...Array(16).fill(block), gzipSync(`"}\n${GOOD}`)]),
  );
  expect(summary).toMatchObject({
    hooks: 1,
    skipped: 1,
    problems: [{ examples: [{ line: 1, message: expect.stringContaining("32 MiB") }] }],
  });
});

test.each([1000, 1_000_000])("a value nested %i deep is cut", async (depth) => {
  const summary = await replayed(
    line({ hook_event_name: "x", deep: 0 }).replace('"deep":0', `"deep":${nested(depth)}`) + GOOD,
  );
  expect(summary.cut + summary.skipped).toBe(1);
});

test("a huge string and a huge array are cut", async () => {
  expect(
    (
      await replayed(
        line({ hook_event_name: "x", text: "a".repeat(9 * MIB), list: Array(MIB).fill(1) }) + GOOD,
      )
    ).cut,
  ).toBe(2);
});

test("too many open calls close the session, and none is lost", async () => {
  const summary = await replayed(
    many(50_100, (at) => line({ hook_event_name: "PreToolUse", tool_use_id: `t${at}` })),
  );
  expect(summary).toMatchObject({ codes: ["too_many_scopes"], scopes: { tool: 50_100, session: 2 } });
});

test("too many open sessions close the quietest, and none is lost", async () => {
  const summary = await replayed(
    many(50_100, (at) => line({ hook_event_name: "SessionStart", session_id: `s${at}` })),
  );
  expect(summary).toMatchObject({ codes: ["too_many_sessions"], scopes: { session: 50_100 } });
});

test("marks beyond a span's share still reach ATOF", async () => {
  expect((await replayed(GOOD + many(3000, (at) => line({ hook_event_name: "x", at })))).marks).toBe(3000);
});

test("records that never show their agent are not held for ever", async () => {
  const vague = `${JSON.stringify({ session_id: "v", hook_event_name: "Stop", text: "a".repeat(MIB) })}\n`;
  expect(await replayed(vague.repeat(40) + GOOD)).toMatchObject({
    skipped: 40,
    codes: expect.arrayContaining(["agent_undetected"]),
  });
});

test("a transcript's row that is too long is skipped, and the next is read", async () => {
  const home = scratch();
  mkdirSync(join(home, "projects/p"), { recursive: true });
  const row = (id, text) =>
    `${JSON.stringify({ type: "assistant", timestamp: "2027-01-01T00:00:00Z", message: { id, content: text, usage: { output_tokens: 7 } } })}\n`;
  writeFileSync(
    join(home, "projects/p/s.jsonl"),
    row("a", "") + row("b", "x".repeat(33 * MIB)) + row("c", ""),
  );
  const { stdout } = await capped(["import", "--agent-home", home, "--json"], "");
  expect(JSON.parse(stdout)).toMatchObject({
    problems: [{ code: "bad_transcript_row" }],
    usage: [{ output_tokens: 14 }],
  });
});

const padded = (value) => JSON.stringify(value) + " ".repeat(MIB);
const checks = (count) => ({
  checks: Array.from({ length: count }, (_, at) => ({ id: `c${at}`, command: "true" })),
});
const SERVE = ["serve", "--port", "0", "--policy", "FILE"];

test.each([
  ["an ATOF line", ["check", "FILE"], () => `{"kind":"mark"}\n"${"x".repeat(33 * MIB)}"\n`, 1, "too long"],
  ["a policy file", SERVE, () => padded({}), 2, "1 MiB"],
  [
    "a policy's pattern",
    SERVE,
    () => JSON.stringify({ rules: [{ tool: "Bash", match: { command: "a".repeat(5000) }, deny: "No." }] }),
    2,
    /4,?096/,
  ],
  ["a policy's nesting", SERVE, () => `{"rules":${nested(400_000)}}`, 2, /rules|deep/],
  ["a plan file", ["verify", "FILE"], () => padded(checks(1)), 2, "1048576 bytes"],
  ["a plan's checks", ["verify", "FILE"], () => JSON.stringify(checks(1001)), 2, /1,?000/],
  ["a plan's nesting", ["verify", "FILE"], () => `{"checks":${nested(400_000)}}`, 2, /checks|deep/],
])("%s past its limit is refused plainly", async (_, args, content, code, message) => {
  const result = await capped(args, content());
  expect(result.code).toBe(code);
  expect(result.stdout + result.stderr).toMatch(message);
});
