import { readFileSync } from "node:fs";
import { gzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { jsonl, linesOf } from "../logs/reading.ts";
import { checkAtof } from "../support/check-atof.ts";
import { CLAUDE, CODEX, eventsOf, PI, turnscope } from "./running.ts";

async function replay(args: string[], stdin?: string | Buffer) {
  const { code, stdout, stderr } = await turnscope(["replay", "--atof", "-", "--json", ...args], stdin);
  expect([code, checkAtof(stdout).violations], stderr).toEqual([0, []]);
  return { stdout, events: eventsOf(stdout), summary: JSON.parse(stderr) };
}

type Replayed = Awaited<ReturnType<typeof replay>>;

/** What must not depend on how a log was saved. */
function scopesOf({ events }: Replayed): string[] {
  return events
    .filter((event) => event.scope_category === "end")
    .map(({ name, metadata: m }) =>
      [m.agent_kind, m.scope_role, name, m.run_seq, m.attempt_index, m.turn_seq, m.outcome].join(),
    )
    .sort();
}

const bare = (path: string) => linesOf(path).map((line) => line.payload);

test("prints a tree by default, and a summary on standard error", async () => {
  const { code, stdout, stderr } = await turnscope(["replay", CLAUDE]);
  expect(code).toBe(0);
  expect(stdout.match(/Bash/g)).toHaveLength(2);
  expect(stdout).not.toContain("\x1b");
  expect(stderr).toMatch(
    /^16 hooks: 1 session, 2 runs, 3 turns, 2 tool calls, \d+ marks?\nTrace [0-9a-f]{32}\n$/,
  );
  expect(await turnscope(["replay", CLAUDE, "--quiet"])).toEqual({ code, stdout, stderr: "" });
});

test.each([
  ["claude-array.json", CLAUDE],
  ["claude-bare.jsonl", CLAUDE],
  ["claude-concatenated.jsonl", CLAUDE],
  ["claude-inline-timestamp-bom-crlf.jsonl", CLAUDE],
  ["claude-whole-seconds.ndjson", CLAUDE],
  ["codex-nanoseconds.jsonl", CODEX],
])("%s gives the scopes of its source", async (name, source) => {
  expect(scopesOf(await replay([`fixtures/shapes/${name}`]))).toEqual(scopesOf(await replay([source])));
});

test("pi's native events replay as they are", async () => {
  const { summary } = await replay(["fixtures/pi/01-simple/native-events.jsonl"]);
  expect(summary).toMatchObject({ skipped: 0, scopes: { session: 1, run: 1, turn: 2, llm: 2, tool: 1 } });
});

test("a torn record is reported with its line, even with --quiet", async () => {
  const path = "fixtures/shapes/codex-torn.jsonl";
  const { code, stderr } = await turnscope(["replay", path, "--quiet"]);
  expect([code, stderr.match(/^.*?: skipped/gm)]).toEqual([0, [`${path}:6: skipped`, `${path}:18: skipped`]]);
});

test("made-up times are labelled and repeatable", async () => {
  const path = "fixtures/shapes/claude-bare.jsonl";
  const { stdout, events, summary } = await replay([path]);
  expect(events.filter((event) => !event.metadata.inferred)).toEqual([]);
  expect(summary.inferred_times).toBe(16);
  expect((await replay(["-"], gzipSync(readFileSync(path)))).stdout).toBe(stdout);
});

test("overlapping inputs give the bytes of the whole log", async () => {
  const { stdout, summary } = await replay(["-", CODEX, CODEX], jsonl(linesOf(CODEX).slice(5)));
  expect(stdout).toBe((await replay([CODEX])).stdout);
  expect(summary).toMatchObject({ hooks: 17, copies: 17 + 12 });
});

describe("agents", () => {
  test("are detected for each session of a mixed log", async () => {
    const logs = [CLAUDE, CODEX, PI];
    const interleaved = logs.flatMap((path) => [...bare(path).entries()]).sort(([a], [b]) => a - b);
    const mixed = await replay(["-"], jsonl(interleaved.map(([, payload]) => payload)));
    expect(scopesOf(mixed)).toEqual(scopesOf(await replay(logs)));
  });

  const vague = jsonl([{ session_id: "s", hook_event_name: "UserPromptSubmit", prompt: "hi" }]);

  test("that cannot be told are asked for", async () => {
    const { code, stdout, stderr } = await turnscope(["replay", "-"], vague);
    expect([code, stdout]).toEqual([2, ""]);
    expect(stderr).toMatch(/turnscope: .*--agent.*\n$/);
    expect((await replay(["-", "--agent", "codex"], vague)).events[0].metadata.agent_kind).toBe("codex");
  });

  test("that cannot be told cost only their own session", async () => {
    const { summary } = await replay([CLAUDE, "-"], vague);
    expect(summary).toMatchObject({
      hooks: 16,
      problems: [{ code: "agent_undetected", examples: [{ input: "stdin", line: 1 }] }],
    });
  });
});

test.each([[CODEX], ["-"]])("--shift-to-now ends %s now, under new ids", async (path) => {
  const original = await replay([CODEX]);
  const before = Date.now();
  const shifted = await replay([path, "--shift-to-now"], gzipSync(readFileSync(CODEX)));
  const timesOf = ({ events }: Replayed) => events.map((event) => Date.parse(event.timestamp));
  const [times, oldTimes] = [timesOf(shifted), timesOf(original)];
  expect(Math.max(...times)).toBeGreaterThanOrEqual(before);
  expect(Math.max(...times)).toBeLessThanOrEqual(Date.now() + 1);
  const shifts = times.map((time, index) => time - (oldTimes[index] ?? 0));
  expect(Math.max(...shifts) - Math.min(...shifts)).toBeLessThanOrEqual(1);
  expect(shifted.events.filter((event) => original.stdout.includes(event.uuid))).toEqual([]);
});

test("--mask, --attr and --no-content reach the output", async () => {
  expect((await replay([CODEX])).stdout).toMatch(/Make the edit[\s\S]*tests pass/);
  const { stdout, events } = await replay([
    CODEX,
    "--mask",
    "Make \\w+",
    "--mask",
    "tests pass",
    "--attr",
    "a=b=c",
    "--attr",
    "user.id=u",
  ]);
  expect(stdout).not.toMatch(/Make the|tests pass/);
  expect(events[0].metadata).toMatchObject({ a: "b=c", "user.id": "u" });
  expect((await replay([CODEX, "--no-content"])).stdout).not.toMatch(/Make the edit|tests pass/);
});

test("text from a log reaches the terminal masked and inert", async () => {
  const secret = ["ghp", "a1B2".repeat(9)].join("_");
  const text = `\x1b[2J\x9b ${secret}`;
  const payload = {
    session_id: text,
    hook_event_name: "PreToolUse",
    tool_name: text,
    tool_use_id: "1",
    tool_input: { command: text },
  };
  const log = `${text}\n${jsonl([{ ts: text, agent: "claude-code", payload }])}{"${secret}`;
  const { code, stdout, stderr } = await turnscope(["replay", "-"], log);
  expect([code, stdout]).toEqual([0, expect.stringContaining("\\u001b[2J")]);
  for (const unwanted of ["\x1b", "\x9b", secret]) expect(stdout + stderr).not.toContain(unwanted);
});

test.each([
  [["-"], "", "no usable hook record"],
  [["-"], 'hello\n{"a":1}\n', "no usable hook record"],
  [["-"], Buffer.from("\uFEFF{}", "utf16le"), "UTF-16"],
  [[CODEX, "absent.jsonl"], "", "cannot read absent.jsonl"],
  [[CODEX, "fixtures"], "", "cannot read fixtures"],
  [["-", "-"], "", "only once"],
  [[CODEX, "--agent", "cursor"], "", "claude-code"],
  [[CODEX, "--attr", "user"], "", "KEY=VALUE"],
  [[CODEX, "--mask", "("], "", "regular expression"],
  [[CODEX, "--utc-offset", "1"], "", "+01:00"],
  [[CODEX, "--otlp", "localhost:4318"], "", "http or https"],
])("%j exits 2 (%#)", async (args, stdin, reason) => {
  expect(await turnscope(["replay", ...args], stdin)).toEqual({
    code: 2,
    stdout: "",
    stderr: expect.stringContaining(reason),
  });
});

test("a hook that the normalizer refuses is reported with its line", async () => {
  const log = jsonl([...linesOf(CODEX), { agent: "codex", payload: { hook_event_name: "Stop" } }]);
  const { summary } = await replay(["-"], log);
  expect(summary).toMatchObject({
    skipped: 1,
    problems: [{ code: "no_session_id", examples: [{ line: 18 }] }],
  });
});
