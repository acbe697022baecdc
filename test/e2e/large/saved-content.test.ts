// What one process saved with content, read by the next under `content: false` or a further mask.
import { cpSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { createTap } from "../../../src/api/models.ts";
import { createNormalizer, memoryExporter } from "../../../src/index.ts";
import { screenNotes } from "../../../src/journal/notes.ts";
import { ContentScreen } from "../../../src/pipeline/content-screen.ts";
import { scratch, turnscope } from "../../cli/running.ts";
import { json, mockCollector } from "../../exporters/support/collector.ts";
import { embedded, everythingIn } from "../../gateway/support/gateways.ts";
import { claude, prompt } from "../../gateway/support/hooks.ts";
import { hookLogs, ingestAll } from "../../support/recordings.ts";

const SECRET = "ACME-123456";
const WORDS = "plain words";
const TEXT = `${WORDS}\n${SECRET}`;
const STRICTER = [
  { title: "no content", options: { content: false }, flags: ["--no-content"], keepsWords: false },
  {
    title: "a further mask",
    options: { mask: { patterns: [/\bACME-\d+/] } },
    flags: ["--content", "--mask", "\\bACME-\\d+"],
    keepsWords: true,
  },
];

const call = (id: string) => ({ tool_name: "Bash", tool_use_id: id, tool_input: { command: TEXT } });
const OPEN = [
  claude("s", "SessionStart"),
  prompt("s", TEXT),
  claude("s", "PreToolUse", call("a")),
  claude("s", "PostToolUse", { ...call("a"), tool_response: TEXT }),
  claude("s", "PreToolUse", call("b")),
  claude("s", "PostToolUseFailure", { ...call("b"), error: TEXT }),
  claude("s", "PreToolUse", call("never-ends")),
  claude("s", "Notification", { message: TEXT }),
  claude("s", "Stop", { last_assistant_message: TEXT }),
];
const END = claude("s", "SessionEnd");

/** Ids and names have no space or slash, and most content has one. */
const textsIn = (snapshot: object): string[] =>
  (JSON.stringify(snapshot).match(/"(?:[^"\\]|\\.)*"/g) ?? []).filter((text) => /[ /]/.test(text));

test.for(hookLogs)(
  "$title: restoring keeps no text that `content: false` would not have kept",
  ({ hooks }) => {
    const create = (options: object) => createNormalizer({ exporters: [], timers: false, ...options });
    const [saving, never] = [create({}), create({ content: false })];
    let dropped = 0;
    for (const hook of hooks) {
      for (const normalizer of [saving, never]) ingestAll(normalizer, [hook]);
      const [restore, allowed] = [saving.snapshot(), new Set(textsIn(never.snapshot()))];
      const contentOf = (snapshot: object) => textsIn(snapshot).filter((text) => !allowed.has(text));
      expect(contentOf(create({ content: false, restore }).snapshot())).toEqual([]);
      dropped += contentOf(restore).length;
    }
    expect(dropped).toBeGreaterThan(0);
  },
);

describe.for(STRICTER)("with $title", ({ options, flags, keepsWords }) => {
  function expectScreened(text: string): void {
    expect([text.includes(SECRET), text.includes(WORDS)]).toEqual([false, keepsWords]);
  }

  test("`restore` screens open scopes and a model request in flight, and leaves the caller's snapshot alone", async () => {
    const first = createNormalizer({ exporters: [], timers: false });
    ingestAll(first, OPEN);
    const body = JSON.stringify({ model: "m", messages: [{ role: "user", content: TEXT }] });
    createTap(first).start({ url: "/v1/messages", headers: { "x-claude-code-session-id": "s" }, body });
    const restore = first.snapshot();
    const before = JSON.stringify(restore);
    const memory = memoryExporter();
    const second = createNormalizer({ exporters: [memory], timers: false, restore, ...options });
    expectScreened(JSON.stringify(second.snapshot()));
    await second.shutdown();
    expect(memory.ends("llm")).toHaveLength(1);
    expectScreened(JSON.stringify(memory.events));
    expect([JSON.stringify(restore), before.includes(SECRET)]).toEqual([before, true]);
  });

  test.for(["tree", "page", "atof"])(
    "`replay --state` screens the %s, and what it saves again",
    async (view) => {
      const [state, page] = [scratch(), join(scratch(), "page.html")];
      const output = { tree: [], page: ["--html", page], atof: ["--atof", "-"] }[view];
      let second = 10;
      const replay = (hooks: object[], ...more: string[]) =>
        turnscope(
          ["replay", "-", "--state", state, ...output, ...more],
          hooks
            .map((hook) => `${JSON.stringify({ ts: `2026-09-01T10:00:${second++}Z`, ...hook })}\n`)
            .join(""),
        );
      await replay(OPEN, "--content");
      expect(everythingIn(state)).toContain(SECRET);
      const saved = scratch();
      cpSync(state, saved, { recursive: true });

      await replay([claude("s", "Notification")], ...flags);
      expectScreened(everythingIn(state));
      cpSync(saved, state, { recursive: true });
      const { code, stdout } = await replay([END], ...flags);
      expect(code).toBe(0);
      expectScreened(view === "page" ? readFileSync(page, "utf8") : stdout);
    },
  );

  test("`import --state` does too", async () => {
    const [state, home] = [scratch(), scratch()];
    const timestamp = new Date().toISOString();
    const content = [{ type: "tool_use", id: "a", name: "Bash", input: { command: TEXT } }];
    const rows = [
      { type: "user", timestamp, message: { content: TEXT } },
      { type: "assistant", timestamp, message: { id: "m", model: "m", content, stop_reason: "tool_use" } },
    ];
    mkdirSync(join(home, "projects/p"), { recursive: true });
    writeFileSync(join(home, "projects/p/s.jsonl"), rows.map((row) => `${JSON.stringify(row)}\n`).join(""));
    const command = ["import", "--agent-home", home, "--state", state];
    await turnscope(command);
    expect(everythingIn(state)).toContain(SECRET);
    const { stdout } = await turnscope([...command, "--close", ...flags]);
    expect(stdout).toContain("claude-code");
    expectScreened(stdout);
    expect(everythingIn(state)).not.toContain(SECRET);
  });

  test.for(["checkpoint", "journal"])("a gateway screens the %s of an earlier start", async (source) => {
    const [state, next] = [scratch(), scratch()];
    const first = embedded({ state });
    // With a secret to mask, the journal stores the classified entry beside the payload.
    await first.post(...OPEN, prompt("other", `${TEXT} password=hunter2hunter2`));
    if (source === "checkpoint") await first.close({ keepOpen: true });
    for (const name of ["checkpoint.jsonl", "journal"]) {
      cpSync(join(state, name), join(next, name), { recursive: true });
    }
    expect(readFileSync(join(next, "checkpoint.jsonl"), "utf8").includes(SECRET)).toBe(
      source === "checkpoint",
    );

    const memory = memoryExporter();
    const second = embedded({ state: next, exporters: [memory], ...options });
    await second.post(END);
    await second.close({ keepOpen: true });
    expect(memory.ends("session")).toHaveLength(1);
    expectScreened(JSON.stringify(memory.events));
    expectScreened(readFileSync(join(next, "checkpoint.jsonl"), "utf8"));
  });

  test("a gateway screens the spans that wait in its outbox, and loses none", async () => {
    const [state, refusing, collector] = [scratch(), await mockCollector(json(503)), await mockCollector()];
    const first = embedded({ state, otlp: { url: refusing.url, content: true } });
    await first.post(...OPEN, END);
    await first.close();
    expect(everythingIn(join(state, "outbox"))).toContain(SECRET);

    await embedded({ state, otlp: { url: collector.url }, ...options }).close();
    expectScreened(JSON.stringify(collector.spans()));
    const idsOf = (spans) => new Set(spans.map(({ spanId, status }) => `${spanId} ${status.code}`));
    expect(idsOf(collector.spans())).toEqual(idsOf(refusing.spans()));
    expect(readdirSync(join(state, "outbox")).filter((name) => name.endsWith(".json"))).toEqual([]);
  });

  test("a supervisor's note loses its plan, and keeps its count", () => {
    const notes = new Map([["supervision a", { repairs: 2, plan: { goal: TEXT } }]]);
    screenNotes(notes, new ContentScreen(options));
    expect([...notes.values()]).toEqual([{ repairs: 2 }]);
  });
});

test("saved spans are sent without content just as they would have been made without it", async () => {
  const [state, refusing] = [scratch(), await mockCollector(json(503))];
  const [screened, plain] = [await mockCollector(), await mockCollector()];
  const hooks = hookLogs.filter(({ name, file }) => /\/0[1-4]/.test(name) && file === "hooks.jsonl");
  for (const gateway of [
    embedded({ state, otlp: { url: refusing.url, content: true } }),
    embedded({ otlp: { url: plain.url } }),
  ]) {
    await gateway.post(...hooks.flatMap((log) => log.hooks));
    await gateway.close();
  }
  await embedded({ state, otlp: { url: screened.url }, content: false }).close();
  const byId = (collector) =>
    new Map(collector.spans().map(({ spanId, attributes, events }) => [spanId, { attributes, events }]));
  expect(byId(plain).size).toBeGreaterThan(50);
  expect(byId(screened)).toEqual(byId(plain));
});
