import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { json, mockCollector } from "../exporters/support/collector.ts";
import { GITHUB, RANDOM } from "../masking/samples.ts";
import { type Result, scratch, turnscope } from "./running.ts";

const LOG = `${JSON.stringify({
  ts: "2026-09-01T10:00:00Z",
  agent: "claude-code",
  payload: { session_id: "s", hook_event_name: "UserPromptSubmit", prompt: `MARKER ${GITHUB}` },
})}\n`;

function replay(log: string, path: string, ...flags: string[]): Promise<Result> {
  return turnscope(["replay", "-", "--html", path, ...flags], log);
}

test("writes the page instead of the tree, with content only on request, and masked", async () => {
  const path = join(scratch(), "trace.html");
  expect(await replay(LOG, path)).toMatchObject({ code: 0, stdout: "" });
  expect(readFileSync(path, "utf8")).not.toContain("MARKER");
  expect((await replay(LOG, path, "--content")).code).toBe(0);
  expect(readFileSync(path, "utf8")).toContain("MARKER [masked]");
  expect(readFileSync(path, "utf8")).not.toContain(RANDOM);
});

test("replaces a file that is not a page only with --overwrite", async () => {
  const path = join(scratch(), "notes.html");
  writeFileSync(path, "notes");
  expect(await replay(LOG, path)).toMatchObject({ code: 2, stderr: expect.stringContaining("--overwrite") });
  expect(readFileSync(path, "utf8")).toBe("notes");
  expect((await replay(LOG, path, "--overwrite")).code).toBe(0);
  expect(readFileSync(path, "utf8")).toContain("<title>Turnscope");
});

test("unusable input makes no page, and spares an earlier one", async () => {
  const folder = scratch();
  const path = join(folder, "trace.html");
  expect((await replay("junk\n", path)).code).toBe(2);
  expect(readdirSync(folder)).toEqual([]);
  await replay(LOG, path);
  const earlier = readFileSync(path, "utf8");
  expect((await replay("junk\n", path)).code).toBe(2);
  expect([readdirSync(folder), readFileSync(path, "utf8")]).toEqual([["trace.html"], earlier]);
});

function pagesIn(folder: string): string[][] {
  const sessionsIn = (name: string): Set<string> =>
    new Set(readFileSync(join(folder, name), "utf8").match(/marker-[a-z]\b/g));
  return readdirSync(folder).map((name) => [name, ...sessionsIn(name)]);
}

test("with --state, an earlier page is kept under a number, unless the run fails, finds nothing or may overwrite", async () => {
  const [state, folder] = [scratch(), scratch()];
  const daily = (id: string, ...flags: string[]): Promise<Result> =>
    replay(LOG.replace('"s"', `"${id}"`), join(folder, "page.html"), "--state", state, "--close", ...flags);
  for (const id of ["marker-a", "marker-b", "marker-b"]) expect((await daily(id)).code).toBe(0);
  expect((await daily("marker-c", "--otlp", (await mockCollector(json(400))).url)).code).toBe(1);
  expect(pagesIn(folder)).toEqual([
    ["page.1.html", "marker-a"],
    ["page.html", "marker-b"],
  ]);
  await daily("marker-c", "--overwrite");
  expect(pagesIn(folder)).toEqual([
    ["page.1.html", "marker-a"],
    ["page.html", "marker-c"],
  ]);
});

test("import --state keeps the earlier page too", async () => {
  const [state, folder, home] = [scratch(), scratch(), scratch()];
  const row = { type: "user", timestamp: "2020-01-01T00:00:00Z", message: { content: "Hello." } };
  mkdirSync(join(home, "projects/p"), { recursive: true });
  for (const id of ["marker-a", "marker-b"]) {
    writeFileSync(join(home, `projects/p/${id}.jsonl`), `${JSON.stringify(row)}\n`);
    await turnscope([
      "import",
      "--agent-home",
      home,
      "--state",
      state,
      "--close",
      "--html",
      join(folder, "page.html"),
    ]);
  }
  expect(pagesIn(folder)).toEqual([
    ["page.1.html", "marker-a"],
    ["page.html", "marker-b"],
  ]);
});

test("a path that cannot serve gets one plain line", async () => {
  const folder = scratch();
  const path = join(folder, "a");
  const line = (words: string): unknown => expect.stringMatching(new RegExp(`^.*${words}.*\n$`));
  expect(await replay(LOG, join(path, "b"))).toMatchObject({ code: 1, stderr: line("cannot write") });
  expect(await replay(LOG, path, "--atof", path)).toMatchObject({ code: 2, stderr: line("of its own") });
  expect(readdirSync(folder)).toEqual([]);
});
