import { execFileSync } from "node:child_process";
import {
  cpSync,
  readdirSync,
  readFileSync,
  statSync,
  symlinkSync,
  truncateSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { join, resolve } from "node:path";
import { describe, expect, test } from "vitest";
import { COMMANDS } from "../../src/cli/commands.ts";
import { CODEX, scratch, turnscope } from "./running.ts";

test("--version prints the package's version", async () => {
  const { version } = JSON.parse(readFileSync("package.json", "utf8"));
  expect(await turnscope(["--version"])).toEqual({ code: 0, stdout: `${version}\n`, stderr: "" });
});

test("--help lists every command", async () => {
  const { code, stdout } = await turnscope(["--help"]);
  expect(code).toBe(0);
  for (const [name] of COMMANDS) expect(stdout).toContain(`\n  ${name} `);
});

test.each(COMMANDS.map(([name]) => name))("%s is in the bundle that is loaded for it", async (name) => {
  expect(await turnscope([name, "--help"])).toMatchObject({
    code: 0,
    stdout: expect.stringContaining(`Usage: turnscope ${name} [options]`),
  });
});

describe("compiled code", () => {
  /** A copy of the package, whose cache no other test touches. */
  function installed() {
    const root = scratch();
    for (const path of ["dist/bundle", "package.json"]) cpSync(path, join(root, path), { recursive: true });
    symlinkSync(resolve("node_modules"), join(root, "node_modules"));
    const run = (...args) =>
      execFileSync(process.execPath, [join(root, "dist/bundle/turnscope.cjs"), ...args], {
        env: {},
        encoding: "utf8",
      });
    const folder = join(root, ".cache/compiled");
    const cached = () => readdirSync(folder).map((name) => join(folder, name));
    return { root, run, cached, replay: () => run("replay", CODEX, "--quiet") };
  }

  test("is kept by the first run, and accepted by the next", () => {
    const { replay, cached } = installed();
    const first = replay();
    const inodes = () => cached().map((path) => statSync(path).ino);
    const before = inodes();
    // The command's bundle and the price library.
    expect(before).toHaveLength(2);
    expect([replay(), inodes()]).toEqual([first, before]);
  });

  test.each([0, 50])("that is cut to %i bytes is replaced", (size) => {
    const { replay, cached } = installed();
    const first = replay();
    for (const path of cached()) truncateSync(path, size);
    expect(replay()).toBe(first);
    for (const path of cached()) expect(statSync(path).size).toBeGreaterThan(size);
  });

  test("that is damaged in the middle is not run", () => {
    const { replay, cached } = installed();
    const first = replay();
    for (const path of cached())
      writeFileSync(path, readFileSync(path).fill(0xaa, 50, statSync(path).size >> 1));
    expect(replay()).toBe(first);
  });

  test("is not used for a bundle that has changed and kept its length", () => {
    const { root, run } = installed();
    const bundle = join(root, "dist/bundle/help.cjs");
    utimesSync(bundle, 1e9, 1e9);
    expect(run("--help")).toContain("Undo an install");
    writeFileSync(bundle, readFileSync(bundle, "utf8").replace("Undo an install", "UNDO AN INSTALL"));
    expect(run("--help")).toContain("UNDO AN INSTALL");
  });

  test("that cannot be kept changes nothing", async () => {
    const { root, replay } = installed();
    writeFileSync(join(root, ".cache"), "");
    expect(replay()).toBe((await turnscope(["replay", CODEX])).stdout);
  });
});

test.each([[["help", "check"]], [["check", "--help"]]])("%j shows the command's options", async (args) => {
  expect(await turnscope(args)).toMatchObject({ code: 0, stdout: expect.stringContaining("--json") });
});

test.each([[[]], [["chekc"]], [["check"]], [["check", "a", "b"]], [["check", "a", "--nope"]]])(
  "%j is bad usage",
  async (args) => {
    expect(await turnscope(args)).toMatchObject({
      code: 2,
      stdout: "",
      stderr: expect.stringMatching(/usage/i),
    });
  },
);
