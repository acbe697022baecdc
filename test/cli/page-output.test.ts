import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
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

test("a path that cannot serve gets one plain line", async () => {
  const folder = scratch();
  const path = join(folder, "a");
  const line = (words: string): unknown => expect.stringMatching(new RegExp(`^.*${words}.*\n$`));
  expect(await replay(LOG, join(path, "b"))).toMatchObject({ code: 1, stderr: line("cannot write") });
  expect(await replay(LOG, path, "--atof", path)).toMatchObject({ code: 2, stderr: line("of its own") });
  expect(readdirSync(folder)).toEqual([]);
});
