import { cpSync, existsSync, mkdirSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { statePath } from "../../../src/state/layout.ts";
import { openDatabase } from "../../../src/store/open.ts";
import { scratch, turnscope } from "../../cli/running.ts";
import { attributesOf, json, mockCollector, spansIn } from "../../exporters/support/collector.ts";
import { recordings } from "../../support/recordings.ts";
import { tokensOfTruth } from "../../support/truth.ts";

const { home, truth } = recordings.find(({ name }) => name.startsWith("codex/02"));
const { input, output } = tokensOfTruth(truth.llm_calls);
const ALL = { input, output };

function tokensAt(spans) {
  const sum = (key) =>
    spans.reduce((total, span) => total + Number(attributesOf(span)[`gen_ai.usage.${key}`] ?? 0), 0);
  return { input: sum("input_tokens"), output: sum("output_tokens") };
}

function user() {
  const [HOME, state] = [scratch(), scratch()];
  cpSync(home, join(HOME, ".codex"), { recursive: true });
  const run = (...args) => turnscope(["import", ...args], "", { HOME, TURNSCOPE_STATE: state });
  return { state, run };
}

const storedCalls = (state) => openDatabase(state).all("SELECT 1 FROM scope WHERE role = 'llm'").length;

test("a collector gets each call once, from any home, until --resend; another gets all", async () => {
  const [{ run, state }, one, other] = [user(), await mockCollector(), await mockCollector()];
  await Promise.all([run("--otlp", one.url), run("--otlp", one.url)]);
  expect(tokensAt(one.spans())).toEqual(ALL);
  expect(storedCalls(state)).toBe(truth.llm_calls.length);

  const again = await run("--otlp", `${one.url}/v1/traces`, "--agent-home", home);
  expect(again.stderr).toMatch(/^Imported: nothing new\nLeft out: \d+ calls, sent before; --resend/);
  expect([again.code, tokensAt(one.spans())]).toEqual([0, ALL]);

  await Promise.all([run("--otlp", other.url), run("--otlp", one.url, "--resend")]);
  expect(tokensAt(other.spans())).toEqual(ALL);
  expect(tokensAt(one.spans())).toEqual({ input: 2 * input, output: 2 * output });
});

test("a look uses up nothing of a collector's", async () => {
  const [{ run, state }, collector] = [user(), await mockCollector()];
  await run("--state", state);
  await run("--state", state, "--otlp", collector.url);
  expect(tokensAt(collector.spans())).toEqual(ALL);
  expect((await run("--state", state)).stderr).toContain("Left out: 1 unchanged session");
});

test("a span that is always rejected is reported once, and the import moves on", async () => {
  const accepted = [];
  const collector = await mockCollector((response, index) => {
    const spans = spansIn(collector.requests[index].body);
    const isBad = spans.some((span) => attributesOf(span)["gen_ai.tool.call.id"] === truth.tools[0].id);
    if (!isBad) accepted.push(...spans);
    json(isBad ? 400 : 200)(response, index);
  });
  const { run } = user();

  expect(await run("--otlp", collector.url)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("(1 lost)"),
  });
  expect(await run("--otlp", collector.url)).toMatchObject({ code: 0 });
  expect(tokensAt(accepted)).toEqual(ALL);
});

test("a store that cannot be used costs no export, and the import says what that means", async () => {
  const [{ run, state }, collector] = [user(), await mockCollector()];
  mkdirSync(statePath(state, "store"));
  const { code, stderr } = await run("--otlp", collector.url);
  expect([code, tokensAt(collector.spans())]).toEqual([0, ALL]);
  expect(stderr).toContain("calls may be sent again");
});

test("what arrived while the store took no writes is not sent again", async () => {
  const [{ run, state }, collector] = [user(), await mockCollector()];
  const database = openDatabase(state);
  // A trigger stands in for a lock, which takes 30 seconds to fail.
  database.exec("CREATE TRIGGER busy BEFORE INSERT ON delivery BEGIN SELECT RAISE(ABORT, 'busy'); END");
  expect((await run("--otlp", collector.url)).stderr).toContain("The store cannot be used");
  database.exec("DROP TRIGGER busy");
  await run("--otlp", collector.url);
  expect(tokensAt(collector.spans())).toEqual(ALL);
});

test("a look at another home leaves the store alone", async () => {
  const { run, state } = user();
  expect(await run("--agent-home", home)).toMatchObject({ code: 0 });
  expect(existsSync(statePath(state, "store"))).toBe(false);
});

test("a fork whose source is gone does not count its copy again in the store", async () => {
  const fork = recordings.find(({ name }) => name.startsWith("codex/09"));
  const [HOME, state] = [scratch(), scratch()];
  const run = () => turnscope(["import", "--quiet"], "", { HOME, TURNSCOPE_STATE: state });
  const files = readdirSync(fork.home, { recursive: true })
    .filter((name) => name.endsWith(".jsonl"))
    .sort();
  for (const name of files) {
    rmSync(join(HOME, ".codex"), { recursive: true, force: true });
    cpSync(join(fork.home, name), join(HOME, ".codex", name));
    await run();
  }
  expect(storedCalls(state)).toBe(fork.truth.llm_calls.length);
});

test("pi's source that turns up after its fork adds only its own calls", async () => {
  const fork = recordings.find(({ name }) => name.startsWith("pi/09"));
  const [HOME, state, other, collector] = [scratch(), scratch(), scratch(), await mockCollector()];
  const files = readdirSync(fork.home, { recursive: true }).filter((name) => name.endsWith(".jsonl"));
  for (const name of files.sort().reverse()) {
    cpSync(join(fork.home, name), join(HOME, ".pi/agent", name));
    await Promise.all([
      turnscope(["import", "--quiet"], "", { HOME, TURNSCOPE_STATE: state }),
      turnscope(["import", "--otlp", collector.url], "", { HOME, TURNSCOPE_STATE: other }),
    ]);
  }
  const { input, output } = tokensOfTruth(fork.truth.llm_calls);
  expect(tokensAt(collector.spans())).toEqual({ input, output });
  expect([state, other].map(storedCalls)).toEqual(Array(2).fill(fork.truth.llm_calls.length));
});
