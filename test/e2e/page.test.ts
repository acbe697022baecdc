import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { type Browser, type BrowserContextOptions, chromium, type Page } from "playwright-core";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import type { ScopeEvent } from "../../src/core/events.ts";
import { htmlExporter } from "../../src/exporters/page/html.ts";
import { scratch, turnscope } from "../cli/running.ts";
import { endOf, exportAll, markOf, sampleSession, startOf, T0 } from "../exporters/support/events.ts";
import { systemProgram } from "./support/programs.ts";

let browser: Browser;
beforeAll(async () => {
  browser = await chromium.launch({ executablePath: systemProgram("chromium") });
});
afterAll(() => browser?.close());

/** Opens a page offline. The test fails if it asks for anything else, or logs an error. */
async function visit(path: string, options: BrowserContextOptions = {}): Promise<Page> {
  const url = pathToFileURL(path).href;
  const page = await browser.newPage({ offline: true, viewport: { width: 1440, height: 800 }, ...options });
  const trouble: string[] = [];
  page.on("pageerror", (error) => trouble.push(error.message));
  page.on("console", (message) => trouble.push(message.text()));
  page.on("request", (request) => request.url() !== url && trouble.push(request.url()));
  onTestFinished(async () => {
    await page.close();
    expect(trouble).toEqual([]);
  });
  await page.goto(url);
  return page;
}

async function show(events: ScopeEvent[], content = true, options?: BrowserContextOptions): Promise<Page> {
  const path = join(scratch(), "trace.html");
  expect(await exportAll(htmlExporter({ path, content }), events)).toEqual([]);
  return visit(path, options);
}

/** An older session of tools that all worked. */
function calmSession(tools: number, data: ScopeEvent["data"] = null): ScopeEvent[] {
  const metadata = { session_id: "s-2", agent_kind: "codex" };
  const session = startOf("session", "calm", undefined, { at: T0 - 1e9, metadata });
  const events = Array.from({ length: tools }, (_, index) =>
    startOf("tool", `step${index}`, session, { at: session.at + index * 1000, data }),
  ).flatMap((tool) => [tool, endOf(tool)]);
  return [session, ...events, endOf(session, {}, { at: session.at + (tools + 1) * 1000 })];
}

const roles = (page: Page): Promise<string[]> =>
  page.getByRole("treeitem").locator(".role").allTextContents();
const selected = (page: Page): Promise<string> => page.getByRole("treeitem", { selected: true }).innerText();
const details = (page: Page): Promise<string> => page.getByRole("complementary").innerText();
const cards = (page: Page): Promise<string[]> =>
  page.getByRole("navigation").locator(".agent").allTextContents();

async function press(page: Page, ...keys: string[]): Promise<void> {
  for (const key of keys) await page.keyboard.press(key);
}

const ALL = ["session", "run", "turn", "llm", "tool", "subagent"];

test("lists sessions, newest first, and opens one on a click", async () => {
  const page = await show([...calmSession(2), ...sampleSession()]);
  expect(await cards(page)).toEqual(["pi", "codex"]);
  expect(await roles(page)).toEqual(ALL);
  await page.getByRole("button", { name: "codex" }).click();
  expect(await roles(page)).toEqual(["session", "tool", "tool"]);
  expect(await page.locator(".totals").innerText()).toMatch(/Cost\s+unknown/);
});

test("shows outcomes, attempts, tokens and cost in words", async () => {
  const lines = await (await show(sampleSession())).getByRole("treeitem").allInnerTexts();
  expect(lines[1]).toMatch(/2 attempts.*retried.*ok.*1m 1s.*120 \/ 30.*\$0\.0125/s);
  expect(lines[2]).toContain("attempt 1");
  expect(lines[4]).toMatch(/bash.*exit 2.*error/s);
  expect(lines[5]).toMatch(/explore.*inferred.*unknown/s);
});

test("draws bars to scale, squeezes a long pause, and zooms", async () => {
  const page = await show(sampleSession());
  const share = async (role: string): Promise<number> => {
    const [bar, track] = await Promise.all(
      [".bar", ".track"].map((part) => page.locator(`.line.${role} ${part}`).boundingBox()),
    );
    return (bar?.width ?? 0) / (track?.width ?? 0);
  };
  // The run takes one minute of the session's two hours, and the turn 1.5 s of that.
  expect(await share("run")).toBeGreaterThan(0.9);
  expect((await share("turn")) / (await share("run"))).toBeCloseTo(1.5 / 61, 2);
  await page.locator(".line.turn").dblclick();
  expect(await share("turn")).toBeCloseTo(1, 2);
  await press(page, "z");
  expect(await share("turn")).toBeLessThan(0.1);
});

test("folds", async () => {
  const page = await show(sampleSession());
  await page.locator(".line.turn .twisty").click();
  expect(await roles(page)).toEqual(["session", "run", "turn", "subagent"]);
  await page.getByRole("button", { name: "Fold all", exact: true }).click();
  expect(await roles(page)).toEqual(["session", "run"]);
  expect(await selected(page)).toMatch(/^run/);
  await page.getByRole("button", { name: "Unfold all" }).click();
  expect(await roles(page)).toEqual(ALL);
});

test("searches every session, inside folds too", async () => {
  const page = await show([...calmSession(3), ...sampleSession()]);
  await press(page, "-");
  await page.getByRole("searchbox").fill("private THOUGHT");
  expect(await roles(page)).toEqual(["session", "run", "turn", "llm"]);
  expect(await page.getByRole("status").innerText()).toBe("1 of 6 scopes");
  await page.getByRole("searchbox").fill("step1");
  expect(await cards(page)).toEqual(["codex"]);
  expect(await selected(page)).toContain("step1");
  await page.getByRole("searchbox").fill("duration");
  expect([await cards(page), await roles(page)]).toEqual([[], []]);
  await press(page, "Escape");
  expect(await cards(page)).toEqual(["pi", "codex"]);
});

test("filters for failures", async () => {
  const page = await show([...calmSession(3), ...sampleSession()]);
  await page.getByRole("button", { name: "Failures", exact: true }).click();
  expect(await cards(page)).toEqual(["pi"]);
  expect(await roles(page)).toEqual(["session", "run", "turn", "tool"]);
});

test.each([true, false])("details, with content %s", async (content) => {
  const page = await show(sampleSession(), content);
  await page.locator(".line.llm").click();
  expect(await details(page)).toMatch(/cache_read_tokens\s+100.*finish_reason\s+tool_use/s);
  await page.locator(".line.tool").click();
  expect(await details(page)).toMatch(/tool_call_id\s+c-1.*permission/s);
  expect(await details(page)).toMatch(
    content ? /PRIVATE error.*ls PRIVATE.*PRIVATE result/s : /Add --content/,
  );
});

test("works by keyboard alone", async () => {
  const page = await show([...calmSession(1), ...sampleSession()]);
  await press(page, "ArrowDown", "j", "ArrowLeft");
  expect(await roles(page)).toEqual(["session", "run", "turn", "subagent"]);
  await press(page, "n");
  expect(await selected(page)).toContain("bash");
  await press(page, "ArrowLeft", "ArrowRight");
  expect(await selected(page)).toContain("m-1");
  await press(page, "/", ..."explore", "Enter", "ArrowUp");
  expect(await selected(page)).toMatch(/^run/);
  await press(page, "Escape", "]", "End");
  expect(await selected(page)).toContain("step0");
  await press(page, "f");
  expect(await selected(page)).toContain("bash");
  await press(page, "?");
  expect(await page.getByRole("dialog").innerText()).toContain("Search all sessions");
});

test.each(["light", "dark"] as const)("follows a %s system, and can be switched", async (colorScheme) => {
  const page = await show(sampleSession(), true, { colorScheme });
  const theme = async (): Promise<string> => {
    const paper = await page.evaluate<string>("getComputedStyle(document.body).backgroundColor");
    return Number(paper.match(/\d+/)?.[0]) > 128 ? "light" : "dark";
  };
  expect(await theme()).toBe(colorScheme);
  await press(page, "t");
  expect(await theme()).not.toBe(colorScheme);
});

test("hostile text stays text", async () => {
  const text = '</script><!--<img src=x onerror="document.title=1">$&\u2028';
  const data = JSON.parse(`{"__proto__":{"a":1},${JSON.stringify(text)}:${JSON.stringify(text)}}`);
  const metadata = { session_id: text, agent_kind: text };
  const session = startOf("session", "session", undefined, { metadata, attributes: { [text]: text } });
  const tool = startOf("tool", `${text}\u202e`, session, { data, toolCallId: text });
  const marks = [markOf(text, tool, { data })];
  const page = await show([session, tool, endOf(tool, {}, { error: text, data, marks }), endOf(session)]);
  await page.getByRole("searchbox").fill("<img");
  await page.locator(".line.tool").click();
  expect(await page.locator("pre.failure").textContent()).toBe(text);
  expect(await details(page)).toContain("__proto__.a");
  expect(await page.locator(".detail .name").textContent()).toMatch(/^<\/script>.*\\u202e$/);
  expect([await page.locator("img").count(), await page.title()]).toEqual([0, "Turnscope"]);
});

test("the policy refuses markup made from strings", async () => {
  const page = await show(sampleSession());
  page.removeAllListeners("console");
  await expect(page.evaluate('document.body.innerHTML = "<b>"')).rejects.toThrow("TrustedHTML");
});

test("a session of 10,000 scopes, in several blocks, draws only what is in view", async () => {
  const page = await show(calmSession(9999, { text: "x".repeat(1000) }));
  expect(await page.getByRole("status").innerText()).toBe("10,000 scopes");
  await press(page, "End");
  expect(await selected(page)).toContain("step9998");
  expect((await page.getByRole("treeitem", { selected: true }).boundingBox())?.y).toBeLessThan(800);
  await page.getByRole("tree").evaluate((tree) => tree.scrollTo(0, tree.scrollHeight / 2));
  await page.getByText("step5005").click();
  expect(await details(page)).toContain("step5005");
  expect(await page.getByRole("treeitem").count()).toBeLessThan(100);
});

test("shows recordings that the command line replayed", async () => {
  const path = join(scratch(), "trace.html");
  const logs = ["fixtures/codex/06-subagents/hooks.jsonl", "fixtures/pi/03-retry/native-events.jsonl"];
  expect((await turnscope(["replay", ...logs, "--html", path])).code).toBe(0);
  const page = await visit(path);
  expect(await cards(page)).toEqual(["pi", "codex"]);
  expect(await page.locator(".line.run").first().innerText()).toMatch(/attempts.*retried/s);
  await press(page, "]");
  expect(await page.locator(".line.subagent").count()).toBeGreaterThanOrEqual(2);
});

test("says so when there is nothing to show", async () => {
  expect(await (await show([])).getByRole("main").innerText()).toContain("No sessions");
});

test("a wait for approval, partial usage and a missing price are spelled out", async () => {
  const session = startOf("session", "session");
  const [tool, call] = [startOf("tool", "NotebookEdit", session), startOf("llm", "mine", session)];
  const page = await show([
    session,
    tool,
    endOf(tool, { approval_wait_ms: 7000 }, { at: T0 + 7_097_000 }),
    call,
    endOf(call, { usage: { input_tokens: 100, output_tokens: 4 }, partial_usage: true }),
    endOf(session, { total_usage: { input_tokens: 100, output_tokens: 4 } }, { at: T0 + 8e6 }),
  ]);
  const [, toolLine, callLine] = await page.getByRole("treeitem").allTextContents();
  expect(toolLine).toMatch(/after 7\.0s waiting for approval.*97ms/);
  await page.setViewportSize({ width: 1400, height: 600 });
  const isCut = (name) => name.scrollWidth > name.clientWidth;
  expect(await page.getByRole("treeitem").nth(1).locator(".name").evaluate(isCut)).toBe(false);
  expect(callLine).toContain("≥100 / 4");
  expect(await page.getByRole("main").innerText()).toContain("mine (1 call). Run turnscope prices");
});
