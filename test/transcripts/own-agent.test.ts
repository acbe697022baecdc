import { mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { z } from "zod";
import { createGateway } from "../../src/api/gateway.ts";
import { createNormalizer, importSessions, memoryExporter } from "../../src/index.ts";
import { scratch } from "../cli/running.ts";

const START = (Date.now() - 30_000) * 1000;
const at = (second) => START + second * 1e6;
const ASKED = { type: "run.start", prompt: "Tidy up", withTurn: true };
const DONE = [{ type: "turn.end", outcome: "ok" }, { type: "run.end" }];

const table = {
  name: "robot",
  home: { variable: "ROBOT_HOME", path: [".robot"] },
  envelope: z
    .object({ kind: z.string(), chat: z.string() })
    .transform(({ kind, chat }) => ({ hook: kind, sessionId: chat })),
  hooks: { asked: () => ASKED, answered: () => DONE, left: () => ({ type: "session.end" }) },
};

const prompt = { id: "p", at: at(0) };
const reply = (id, second, tokens, text = "") => ({ id, at: at(second), tokens, text });

function signalsOf({ id, tokens, text }) {
  if (id === "p") return [ASKED];
  const usage = { input_tokens: tokens, output_tokens: 1 };
  // With no id, the engine could not tell a step that came twice.
  return [{ type: "llm.end", model: "r-1", usage, outcome: "ok", output: { text } }];
}

const chatsIn = (home) => JSON.parse(readFileSync(join(home, "chats.json"), "utf8"));
const robot = {
  ...table,
  transcripts: {
    list: (home) =>
      chatsIn(home).map(({ id, cwd, rows }) => ({
        id,
        cwd,
        stamp: JSON.stringify(rows),
        lastAt: rows.at(-1).at,
      })),
    read: (home, id) =>
      chatsIn(home)
        .find((chat) => chat.id === id)
        .rows.filter((row) => row.id === "p" || row.tokens)
        .map((row) => ({ key: row.id, at: row.at, signals: signalsOf(row) })),
  },
};

function save(home, ...chats) {
  const named = chats.map((rows, index) => ({ id: `c${index}`, cwd: `/project${index}`, rows }));
  writeFileSync(join(home, "chats.json"), JSON.stringify(named));
  return home;
}

const tokensIn = (memory) => memory.ends("llm").map(({ metadata }) => metadata.usage.input_tokens);

async function imported(options, memory = memoryExporter()) {
  const result = await importSessions({ agents: [robot], exporters: [memory], ...options });
  return { ...result, memory, tokens: tokensIn(memory) };
}

describe("an agent that rewrites one document", () => {
  test("is imported from its own home, through the filters", async () => {
    vi.stubEnv("ROBOT_HOME", save(scratch(), [prompt, reply("a", 1, 10)], [prompt, reply("a", 2, 20)]));
    for (const name of ["HOME", "CODEX_HOME", "CLAUDE_CONFIG_DIR", "PI_CODING_AGENT_DIR"])
      vi.stubEnv(name, scratch());
    onTestFinished(() => void vi.unstubAllEnvs());
    expect((await imported({})).tokens).toEqual([10, 20]);
    expect((await imported({ project: "/project0" })).tokens).toEqual([10]);
    expect((await imported({ since: at(2) })).tokens).toEqual([20]);
  });

  test("has the last of a row that is written twice, and its content masked", async () => {
    const secret = `ghp_${"a1B2".repeat(9)}`;
    const home = save(scratch(), [prompt, reply("a", 1, 5), reply("a", 1, 10, secret)]);
    const { tokens, memory } = await imported({ homes: { robot: home } });
    expect(tokens).toEqual([10]);
    expect(JSON.stringify(memory.events)).not.toContain(secret);
  });

  test("is resumed with each call once, although rows settle late, change and go, and the home moves", async () => {
    const memory = memoryExporter();
    const home = save(scratch(), [prompt, reply("a", 1), reply("b", 2, 20, "long"), reply("c", 3, 30)]);
    const first = await imported({ homes: { robot: home }, resumable: true }, memory);

    const moved = join(scratch(), "moved");
    renameSync(home, moved);
    const read = vi.fn(robot.transcripts.read);
    const agents = [{ ...robot, transcripts: { ...robot.transcripts, read } }];
    const again = ({ snapshot }, resumable) =>
      imported(
        { agents, homes: { robot: moved }, resumable, restore: JSON.parse(JSON.stringify(snapshot)) },
        memory,
      );
    const second = await again(first, true);
    expect(read).not.toHaveBeenCalled();

    save(moved, [prompt, reply("a", 1, 10), reply("b", 2, 20, "pruned"), reply("d", 4, 40)]);
    const { tokens } = await again(await again(second, true), false);
    expect(tokens.sort()).toEqual([10, 20, 30, 40]);
    expect(memory.ends("run")).toHaveLength(1);
  });

  test("is read by the next import if this one could not", async () => {
    const homes = {
      robot: save(
        scratch(),
        [prompt, reply("a", 1, 10)].map((row) => ({ ...row, at: row.at - 864e8 })),
      ),
    };
    const read = vi.fn(robot.transcripts.read).mockImplementationOnce(() => JSON.parse("{"));
    const agents = [{ ...robot, transcripts: { ...robot.transcripts, read } }];
    const first = await imported({ agents, homes, resumable: true });
    expect(first.stats.diagnostics).toEqual({ transcript_unavailable: 1 });
    expect((await imported({ agents, homes, restore: first.snapshot })).tokens).toEqual([10]);
  });

  test("is joined with its hooks, as the document grows and is caught half written", async () => {
    const home = save(scratch(), [prompt, reply("a", 1, 10)]);
    const memory = memoryExporter();
    const normalizer = createNormalizer({
      agents: [robot],
      transcripts: home,
      timers: false,
      exporters: [memory],
    });
    const hook = (kind, second) => normalizer.ingest("robot", { chat: "c0", kind }, { time: at(second) });
    hook("asked", 0);
    writeFileSync(join(home, "chats.json"), '[{"id":');
    hook("answered", 2);
    hook("asked", 4);
    save(home, [prompt, reply("a", 1, 10), reply("b", 5, 20)]);
    hook("answered", 6);
    hook("left", 7);
    await normalizer.shutdown();
    expect(tokensIn(memory)).toEqual([10, 20]);
    expect(memory.ends("run").map(({ metadata }) => metadata.outcome)).toEqual(["ok", "ok"]);
    expect(normalizer.stats().diagnostics).toEqual({});
  });

  test("is followed by a gateway across a restart", async () => {
    const [home, state, memory] = [scratch(), scratch(), memoryExporter()];
    const token = "a-token-for-this-test";
    const now = () => ({ at: Date.now() * 1000 });
    const rows = [];
    for (const [tokens, last] of [
      [10, "asked"],
      [20, "left"],
    ]) {
      const gateway = createGateway({
        agents: [robot],
        state,
        token,
        transcripts: { robot: home },
        exporters: [memory],
      });
      const post = (kind) =>
        gateway.fetch(
          new Request("http://localhost/hooks/robot", {
            method: "POST",
            headers: { authorization: `Bearer ${token}`, "content-type": "application/json" },
            body: JSON.stringify({ chat: "c0", kind }),
          }),
        );
      if (rows.length === 0) await post("asked");
      rows.push({ ...reply(`r${tokens}`, 0, tokens), ...now() });
      save(home, rows);
      await post("answered");
      await post(last);
      await gateway.close({ keepOpen: last === "asked" });
    }
    expect(tokensIn(memory)).toEqual([10, 20]);
  });

  test("that is damaged is reported, and a misspelt name is refused", async () => {
    const home = scratch();
    writeFileSync(join(home, "chats.json"), "[");
    expect((await imported({ homes: { robot: home } })).stats.diagnostics).toEqual({
      transcript_unavailable: 1,
    });
    await expect(imported({ homes: { robto: home } })).rejects.toThrow(/robto/);
  });
});

test("an agent's own JSON Lines are read from a home or a file, even if they look like a built-in agent's", async () => {
  const transcripts = {
    folders: ["chats"],
    recognises: (rows) => rows[0]?.type === "robot",
    idInName: (name) => basename(name, ".jsonl"),
    identify: (path) => ({ sessionId: basename(path, ".jsonl"), isMain: true }),
    reader: ({ emit }) => ({
      read: (row) => emit({ source: "transcript", at: row.at, signals: signalsOf(row) }),
      pause() {},
      finish() {},
    }),
  };
  const home = scratch();
  const file = join(home, "chats", "c0.jsonl");
  mkdirSync(join(home, "chats"));
  const lines = [prompt, reply("a", 1, 10)].map((row) =>
    JSON.stringify({ type: "robot", sessionId: "c0", ...row }),
  );
  writeFileSync(file, `${lines.join("\n")}\n`);
  const agents = [{ ...table, transcripts }];
  expect((await imported({ agents, homes: { robot: home } })).tokens).toEqual([10]);
  expect((await imported({ agents, files: [file] })).tokens).toEqual([10]);
});
