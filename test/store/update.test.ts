import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { queryStore, updateStore } from "../../src/api/store.ts";
import { openDatabase } from "../../src/store/open.ts";
import { scratch } from "../cli/running.ts";
import { tokensOfTruth, visibleCalls } from "../support/truth.ts";
import { changedHome, filesIn, logOf, mainFileOf, rowsOf, textOf } from "../transcripts/homes.ts";
import { TOKENS } from "./storing.ts";

const SCOPES =
  "SELECT role, name, outcome, start_at, end_at, output_tokens FROM scope WHERE role <> 'session' ORDER BY role, start_at, id";

function storeFor(title, change) {
  const log = logOf(title);
  const home = changedHome(log, change);
  const options = { state: scratch(), homes: { [log.agent]: home } };
  return { log, home, options, truth: [tokensOfTruth(visibleCalls(log))] };
}

test("only a session that has changed is read", async () => {
  const { home, options } = storeFor("pi/09");
  async function lastProgress() {
    const told = [];
    await updateStore({ ...options, onProgress: (progress) => told.push(progress) });
    return told.at(-1);
  }
  const bytes = filesIn(home).reduce((sum, path) => sum + readFileSync(path).length, 0);

  expect(await lastProgress()).toMatchObject({ sessions: filesIn(home).length, bytes, totalBytes: bytes });
  expect(await lastProgress()).toBeUndefined();
  writeFileSync(mainFileOf(home), "{}\n", { flag: "a" });
  expect(await lastProgress()).toMatchObject({ sessions: 1, totalSessions: 1 });
});

describe.each(["pi/03-retry/", "codex/05", "claude-code/05"])("%s", (title) => {
  test("a session that is read as it grows ends as if it had been read once", async () => {
    const { home, options, truth } = storeFor(title);
    const once = await queryStore(SCOPES, { homes: options.homes });
    const [path, rows] = [mainFileOf(home), rowsOf(mainFileOf(home))];

    for (let count = 2; count < rows.length; count += 3) {
      writeFileSync(path, textOf(rows.slice(0, count)));
      await updateStore(options);
    }
    writeFileSync(path, textOf(rows));

    expect(await queryStore(SCOPES, options)).toEqual(once);
    expect(await queryStore(TOKENS, options)).toEqual(truth);
  });

  test("trimming and deleting its file changes nothing", async () => {
    const { home, options } = storeFor(title);
    const whole = await queryStore(SCOPES, options);
    const [path, rows] = [mainFileOf(home), rowsOf(mainFileOf(home))];

    for (let count = 7; count < rows.length; count += 5) {
      writeFileSync(path, textOf([rows[0], ...rows.slice(count)]));
      expect(await queryStore(SCOPES, options)).toEqual(whole);
    }
    rmSync(path);
    expect(await queryStore(SCOPES, options)).toEqual(whole);
  });
});

test.each(["pi/09", "codex/09", "claude-code/09"])(
  "in %s, a fork whose source is gone does not count its calls again",
  async (title) => {
    const { home, options, truth } = storeFor(title);
    const timesOf = (path) => rowsOf(path).flatMap((row) => row.timestamp ?? []);
    const ageOf = (path) => timesOf(path)[0] + timesOf(path).at(-1);
    const files = filesIn(home)
      .sort((a, b) => ageOf(a).localeCompare(ageOf(b)))
      .map((path) => [path, readFileSync(path)]);
    for (const [path] of files) rmSync(path);

    for (const [path, bytes] of files) {
      writeFileSync(path, bytes);
      await updateStore(options);
      rmSync(path);
    }

    expect(await queryStore(TOKENS, options)).toEqual(truth);
  },
);

describe("its files", () => {
  const SECRET = `ghp_${"Zq8".repeat(12)}`;
  const withSecret = (rows) => textOf(rows).replaceAll("echo ", `echo marker ${SECRET} `);
  const bytesIn = (state) =>
    readdirSync(state)
      .map((name) => readFileSync(join(state, name), "latin1"))
      .join();

  test("hold a masked line of text", async () => {
    const { options } = storeFor("codex/02", withSecret);
    await updateStore(options);
    expect(bytesIn(options.state)).toContain("echo marker");
    expect(bytesIn(options.state)).not.toContain(SECRET.slice(4, 16));
  });

  test("hold no text or path without content", async () => {
    const { home, options, truth } = storeFor("codex/02", withSecret);
    const { cwd } = rowsOf(mainFileOf(home))[0].payload;
    expect(await queryStore(TOKENS, { ...options, content: false })).toEqual(truth);
    for (const text of ["marker", cwd, home]) expect(bytesIn(options.state)).not.toContain(text);
  });
});

test("a query that meets damage is answered from the rebuilt store", async () => {
  const { options, truth } = storeFor("codex/02");
  await updateStore(options);
  const database = openDatabase(options.state);
  const [{ rootpage }] = database.all("SELECT rootpage FROM sqlite_schema WHERE name = 'scope_own'");
  database.close();
  const path = join(options.state, "store.sqlite");
  writeFileSync(path, readFileSync(path).fill(0xee, (rootpage - 1) * 4096, rootpage * 4096));
  const codes = [];

  expect(await queryStore(TOKENS, { ...options, onDiagnostic: ({ code }) => codes.push(code) })).toEqual(
    truth,
  );
  expect(codes).toEqual(["store_damaged"]);
});

test("a query takes values, and cannot change the store", async () => {
  const { options } = storeFor("codex/01");
  const sql = "SELECT agent FROM sessions WHERE agent = ?;";
  await expect(queryStore("DELETE FROM session", options)).rejects.toThrow(/syntax/);
  await expect(queryStore(sql, { ...options, values: [true] })).rejects.toThrow(TypeError);
  expect(await queryStore(sql, { ...options, values: ["codex"] })).toEqual([{ agent: "codex" }]);
});
