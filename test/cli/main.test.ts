import { readdirSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { COMMANDS } from "../../src/cli/program/commands.ts";
import { turnscope } from "./running.ts";

test("--version prints the package's version", async () => {
  const { version } = JSON.parse(readFileSync("package.json", "utf8"));
  expect(await turnscope(["--version"])).toEqual({ code: 0, stdout: `${version}\n`, stderr: "" });
});

test("--help lists every command", async () => {
  const { code, stdout } = await turnscope(["--help"]);
  expect(code).toBe(0);
  for (const [name] of COMMANDS) expect(stdout).toContain(`\n  ${name} `);
});

test.each(COMMANDS.map(([name]) => name))("%s has help of its own", async (name) => {
  expect(await turnscope([name, "--help"])).toMatchObject({
    code: 0,
    stdout: expect.stringContaining(`Usage: turnscope ${name} [options]`),
  });
});

test("no bundled module finds a file from its own place, which the bundle does not keep", () => {
  const asksForItsPlace = (path: string): boolean =>
    /(?<!createRequire\()import\.meta/.test(readFileSync(`src/${path}`, "utf8"));
  const sources = readdirSync("src", { recursive: true, encoding: "utf8" }).filter((path) =>
    path.endsWith(".ts"),
  );
  // The extension is copied out of the package, and reads what was installed beside it.
  expect(sources.filter(asksForItsPlace).sort()).toEqual([
    "agents/pi/extension/index.ts",
    "core/package-files.ts",
  ]);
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
