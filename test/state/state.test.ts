import { spawn } from "node:child_process";
import { once } from "node:events";
import { linkSync, mkdirSync, readdirSync, readFileSync, statSync, utimesSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { defaultStateDirectory } from "../../src/state/directory.ts";
import { lockState, StateLockedError } from "../../src/state/lock.ts";
import { createFileSync, replaceFile } from "../../src/state/private-file.ts";
import { storedToken } from "../../src/state/token.ts";
import { scratch } from "../cli/running.ts";

test.each([
  [{ TURNSCOPE_STATE: "/own", XDG_STATE_HOME: "/xdg" }, "/own"],
  [{ TURNSCOPE_STATE: "", XDG_STATE_HOME: "/xdg" }, "/xdg/turnscope"],
  [{ XDG_STATE_HOME: "relative" }, "/home/ann/.local/state/turnscope"],
])("with %j the state is in %s", (env, path) => {
  expect(defaultStateDirectory({ HOME: "/home/ann", ...env })).toBe(path);
});

test("files are private, and a failed write leaves nothing behind", async () => {
  const folder = scratch();
  const path = join(folder, "file");
  expect([createFileSync(path, "first"), createFileSync(path, "second")]).toEqual([true, false]);
  expect(readFileSync(path, "utf8")).toBe("first");
  await replaceFile(path, "third");
  expect([readFileSync(path, "utf8"), statSync(path).mode & 0o777]).toEqual(["third", 0o600]);
  mkdirSync(join(folder, "folder"));
  await expect(replaceFile(join(folder, "folder"), "text")).rejects.toThrow();
  expect(readdirSync(folder)).toEqual(["file", "folder"]);
});

test("an empty token file is an error, not a token", () => {
  const state = scratch();
  writeFileSync(join(state, "token"), "\n");
  expect(() => storedToken(state)).toThrow(/is empty/);
});

test("the lock has one holder until it is released", () => {
  const state = scratch();
  const lock = lockState(state);
  expect(() => lockState(state)).toThrow(StateLockedError);
  lock.release();
  lockState(state).release();
  expect(readdirSync(join(state, "lock"))).toEqual(["2"]);
});

/** A claim as this process would make it, with some facts changed. */
function leaveClaim(state: string, changes: object): string {
  const folder = join(state, "lock");
  const lock = lockState(state);
  let badge = readdirSync(folder).find((name) => name.startsWith("pid-")) as string;
  lock.release();
  for (const [fact, value] of Object.entries(changes))
    badge = badge.replace(new RegExp(`${fact}-\\w+`), `${fact}-${value}`);
  const path = join(folder, badge);
  linkSync(join(folder, "1"), path);
  return path;
}

test("a process that merely has the dead holder's pid does not hold it", () => {
  const state = scratch();
  leaveClaim(state, { birth: "earlier" });
  expect(() => lockState(state).release()).not.toThrow();
  expect(readdirSync(join(state, "lock"))).toEqual(["2"]);
});

test("a holder in another container holds it for as long as its heart beats", () => {
  const state = scratch();
  const path = leaveClaim(state, { place: "elsewhere", pid: 2 ** 30 });
  expect(() => lockState(state)).toThrow(StateLockedError);
  utimesSync(path, 0, Date.now() / 1000 - 60);
  expect(() => lockState(state).release()).not.toThrow();
});

test("of several processes that take over from a dead holder at once, one wins", async () => {
  const state = scratch();
  leaveClaim(state, { pid: 2 ** 30 });
  const script = `
    const { lockState } = await import(${JSON.stringify(resolve("dist/state/lock.js"))});
    process.stdin.on("data", () => {
      try { lockState(process.argv[1]); console.log("won"); } catch (error) { console.log(error.constructor.name); }
    });
    console.log("ready");`;
  const children = Array.from({ length: 5 }, () =>
    spawn(process.execPath, ["--input-type=module", "-e", script, state]),
  );
  onTestFinished(() => {
    for (const child of children) child.kill("SIGKILL");
  });
  const said = () =>
    Promise.all(children.map(async ({ stdout }) => String(await once(stdout, "data")).trim()));
  await said();
  for (const child of children) child.stdin.write("go");
  expect((await said()).sort()).toEqual([...Array(4).fill("StateLockedError"), "won"]);
});
