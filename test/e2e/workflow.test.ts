import { spawnSync } from "node:child_process";
import { expect, test } from "vitest";
import { condaProgram } from "./support/programs.ts";

test("actionlint finds no fault in the GitHub workflow", () => {
  const actionlint = condaProgram("actionlint", "1.7.12");
  const checked = spawnSync(actionlint, [".github/workflows/ci.yml"], { encoding: "utf8" });
  expect(checked).toMatchObject({ status: 0, stdout: "", stderr: "" });
});
