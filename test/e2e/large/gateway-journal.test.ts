import { appendFileSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setImmediate as nextTurn } from "node:timers/promises";
import { afterEach, describe, expect, it, vi } from "vitest";
import type { GatewayOptions } from "../../../src/api/gateway.ts";
import { atofLine } from "../../../src/atof/line.ts";
import { createNormalizer, memoryExporter } from "../../../src/index.ts";
import { eventsOf, scratch, turnscope } from "../../cli/running.ts";
import { embedded, everythingIn, PATIENCE } from "../../gateway/support/gateways.ts";
import {
  claude,
  hooksIn,
  linesIn,
  prompt,
  RECORDINGS,
  session,
  toolCall,
} from "../../gateway/support/hooks.ts";
import { checkAtof } from "../../support/check-atof.ts";

const SECRET = ["ghp", "a1B2c3D4e5".repeat(4).slice(0, 36)].join("_");
const OTHER_SECRET = SECRET.replace("a1", "z9");
const MINUTE = 60_000;

afterEach(() => void vi.useRealTimers());

function withFile(options: GatewayOptions = {}) {
  const atof = join(scratch(), "trace.jsonl");
  return { ...embedded({ atof, ...options }), atof, exported: () => readFileSync(atof, "utf8") };
}

async function replayed(...args: string[]): Promise<string> {
  const { code, stdout, stderr } = await turnscope(["replay", ...args, "--atof", "-", "--quiet"]);
  expect([code, stderr]).toEqual([0, ""]);
  return stdout;
}

const segmentsOf = (state: string): string[] =>
  readdirSync(join(state, "journal")).map((name) => join(state, "journal", name));

describe("a recording posted live", () => {
  it.each(RECORDINGS)("gives the bytes that replaying it gives: %s", async (path) => {
    const gateway = withFile();
    const memory = memoryExporter();
    const normalizer = createNormalizer({ exporters: [memory] });
    vi.useFakeTimers({ toFake: ["Date"] });
    for (const hook of hooksIn(path)) {
      vi.setSystemTime(new Date(hook.ts as string));
      await gateway.post(hook);
      normalizer.ingest(hook.agent, hook.payload, { time: hook.ts, headers: hook.headers });
    }
    await Promise.all([gateway.close(), normalizer.shutdown()]);
    expect(memory.ends("session").length).toBeGreaterThan(0);
    expect(gateway.exported()).toBe(memory.events.map(atofLine).join(""));
  });
});

describe("replaying the journal gives the events that were exported", () => {
  it.each([true, false])("for every recording, over restarts, with content %s", async (content) => {
    const [state, atof] = [scratch(), join(scratch(), "trace.jsonl")];
    for (const [index, path] of RECORDINGS.entries()) {
      const hooks = hooksIn(path);
      const middle = hooks.length >> 1;
      for (const half of [hooks.slice(0, middle), hooks.slice(middle)]) {
        const gateway = embedded({ state, atof, content, attributes: { index } });
        await gateway.post(...half);
        await gateway.close({ keepOpen: index % 2 === 0 && index < RECORDINGS.length - 1 });
      }
    }
    const exported = readFileSync(atof, "utf8");
    expect(checkAtof(exported).violations).toEqual([]);
    expect(await replayed(state)).toBe(exported);
    expect(await replayed(...segmentsOf(state).reverse())).toBe(exported);
  });

  it("with the host's tenant, and where masking changed an id or cut a value", async () => {
    const gateway = withFile({ authenticate: () => ({ tenant: SECRET, attributes: { key: SECRET } }) });
    await gateway.post(...session(SECRET, 1, "x".repeat(100_000)), ...session(OTHER_SECRET));
    await gateway.close();
    expect(gateway.stats().scopes.session).toBe(2);
    expect(await replayed(gateway.state)).toBe(gateway.exported());
  });

  it("when a timer closed a silent session", async () => {
    vi.useFakeTimers({ toFake: ["Date", "setInterval", "clearInterval"] });
    const gateway = withFile();
    await gateway.post(prompt("s"), claude("s", "Stop"));
    for (const minutes of [11, 5 * 60]) {
      vi.setSystemTime(Date.now() + minutes * MINUTE);
      vi.advanceTimersByTime(1000);
      expect(gateway.stats().scopes).toMatchObject({ run: 1, session: minutes === 11 ? 0 : 1 });
    }
    await gateway.close();
    expect(linesIn(gateway.atof).at(-1).metadata.inferred).toContain("silence");
    expect(await replayed(gateway.state)).toBe(gateway.exported());
  });

  it("as the same tree at another time, with --shift-to-now", async () => {
    const gateway = withFile({ content: false });
    await gateway.post(...hooksIn(RECORDINGS[0] as string));
    await gateway.close();
    const shape = (atof: string) => {
      const events = eventsOf(atof);
      const since = (time: string): number =>
        Math.round((Date.parse(time) - Date.parse(events[0].timestamp)) / 50);
      return { names: events.map(({ name }) => name), length: since(events.at(-1).timestamp) };
    };
    const shifted = await replayed(gateway.state, "--shift-to-now");
    expect(shifted).not.toBe(gateway.exported());
    expect(shape(shifted).names).toEqual(shape(gateway.exported()).names);
    expect(Math.abs(shape(shifted).length - shape(gateway.exported()).length)).toBeLessThanOrEqual(1);
  });
});

it("replay's own --mask and --no-content reach the journal's entries too", async () => {
  const gateway = embedded({ transcripts: "fixtures/claude-code/01-simple-tool/agent-home" });
  await gateway.post(
    ...hooksIn("fixtures/claude-code/01-simple-tool/hooks.jsonl"),
    prompt("s", `hello ${SECRET}`),
  );
  await gateway.close();
  const plain = await replayed(gateway.state);
  expect(plain).toContain("hello [masked]");
  expect(plain).toMatch(/"category":"llm".*hello/);
  for (const flags of [["--no-content"], ["--mask", "hello"]]) {
    const stricter = await replayed(gateway.state, ...flags);
    expect(stricter).not.toContain("hello");
    expect(eventsOf(stricter)).toHaveLength(eventsOf(plain).length);
  }
});

describe("what is stored", () => {
  it("is a hook log, on disk before the answer, with only the allowed headers", async () => {
    const gateway = embedded();
    const headers = { "x-nemo-relay-session-id": "s", cookie: "a=b", "x-nemo-relay-plugin-config": "{}" };
    const hook = { ...prompt("s"), ts: "2026-01-02T03:04:05.000006Z" };
    await gateway.post({ ...hook, headers });
    const [segment] = segmentsOf(gateway.state) as [string];
    const [head, record] = linesIn(segment);
    expect(head).toMatchObject({ kind: "turnscope.journal", format: 1 });
    expect(record).toMatchObject(hook);
    expect(record.headers).toEqual({ "x-nemo-relay-session-id": "s" });
  });

  it("holds no secret, and is for its owner alone", async () => {
    const state = join(scratch(), "state");
    const gateway = embedded({ state, attributes: { note: SECRET }, mask: { patterns: [/ACME-\d+/] } });
    const headers = { "x-nemo-relay-subagent-id": SECRET, "x-turnscope-attributes": `{"a": "${SECRET}"}` };
    const fields = { prompt: `ACME-123 ${SECRET}`, transcript_path: `/${SECRET}`, [SECRET]: 1 };
    await gateway.post({ ...claude(SECRET, "UserPromptSubmit", fields), headers }, prompt("s", SECRET));
    await gateway.close({ keepOpen: true });
    expect(everythingIn(state)).toContain("[masked]");
    expect(everythingIn(state)).not.toMatch(new RegExp(`${SECRET}|ACME-123`));
    for (const name of ["", ...readdirSync(state, { recursive: true, encoding: "utf8" })]) {
      expect(statSync(join(state, name)).mode & 0o077, name).toBe(0);
    }
  });

  it("holds no content or path without content", async () => {
    const gateway = embedded({ content: false });
    const fields = { prompt: "marker", transcript_path: "/marker", cwd: "/marker" };
    await gateway.post(claude("s", "UserPromptSubmit", fields), ...toolCall("s", "c", "marker"));
    await gateway.close({ keepOpen: true });
    expect(everythingIn(gateway.state)).toContain("PostToolUse");
    expect(everythingIn(gateway.state)).not.toContain("marker");
  });

  it("is refused if a later release wrote it", async () => {
    const gateway = embedded();
    await gateway.close();
    const [segment] = segmentsOf(gateway.state) as [string];
    appendFileSync(segment, '{"kind":"turnscope.journal","ts":"2026-01-01T00:00:00Z","format":2}\n');
    expect(() => embedded({ state: gateway.state })).toThrow(/format 2/);
    expect(await turnscope(["replay", segment])).toMatchObject({
      code: 2,
      stderr: expect.stringMatching(/format 2/),
    });
    writeFileSync(join(gateway.state, "checkpoint.jsonl"), '{"format": 3}\n');
    expect(() => embedded({ state: gateway.state })).toThrow(/format 3/);
  });
});

describe("the bounds", () => {
  const maxBytes = 2 ** 17;

  it("remove the oldest segments and trace files, and a restart needs none of them", async () => {
    const gateway = embedded({ maxBytes });
    await gateway.post(prompt("long"), claude("long", "Stop"));
    for (let index = 0; !gateway.stats().diagnostics.trace_file_removed; index++) {
      await gateway.post(...session(`s${index}`, 2, "word ".repeat(400)));
      await nextTurn();
      await gateway.flush();
    }
    await gateway.close({ keepOpen: true });
    const sizes = segmentsOf(gateway.state).map((path) => statSync(path).size);
    expect(sizes.length).toBeGreaterThan(1);
    expect(sizes.reduce((sum, size) => sum + size)).toBeLessThanOrEqual(maxBytes);
    expect(everythingIn(join(gateway.state, "journal"))).not.toContain('"long"');
    expect(readdirSync(gateway.atof as string)).toHaveLength(16);

    const memory = memoryExporter();
    const again = embedded({ state: gateway.state, maxBytes, exporters: [memory] });
    await again.post(prompt("long", "More"), claude("long", "SessionEnd"));
    expect(memory.ends("run").map((end) => end.metadata.run_seq)).toEqual([0, 1]);
  });

  it("remove history by age", async () => {
    vi.useFakeTimers({ toFake: ["Date", "setInterval", "clearInterval"] });
    const gateway = embedded({ maxAgeMs: 60 * MINUTE });
    await gateway.post(...session("old"));
    const pass = (minutes: number): void => {
      vi.setSystemTime(Date.now() + minutes * MINUTE);
      vi.advanceTimersByTime(1000);
    };
    pass(59);
    expect(everythingIn(join(gateway.state, "journal"))).toContain('"old"');
    await vi.waitFor(() => {
      pass(2);
      expect(everythingIn(join(gateway.state, "journal"))).not.toContain('"old"');
    }, PATIENCE);
  });
});
