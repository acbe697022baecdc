import { mkdirSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import * as fc from "fast-check";
import { expect, onTestFinished, test, vi } from "vitest";
import { checkoutAt, validatePlan, verify } from "../../src/api/recovery.ts";
import { project } from "./project.ts";

const unit = { id: "unit", command: "npm", args: ["test"] };
const nowhere = { root: "/nowhere/repo", cwd: "/nowhere/repo" };

test("a valid plan comes back as it was given", () => {
  const plan = {
    checks: [
      { ...unit, baseEligible: true },
      { id: " b", command: "make" },
    ],
    untested: ["x"],
  };
  expect(validatePlan(plan, nowhere)).toStrictEqual({ value: plan });
});

test.each([
  [[], /expected object/],
  [{}, /^checks: /],
  [{ checks: [] }, /at least one check/],
  [{ checks: [unit, unit] }, /^checks\[1\]\.id: An earlier check has the id "unit"/],
  [{ checks: [{ ...unit, command: " " }] }, /^checks\[0\]\.command: /],
  [{ checks: [{ ...unit, args: "test" }] }, /^checks\[0\]\.args: .*expected array/],
  [{ checks: [{ ...unit, args: ["a", "b\0"] }] }, /^checks\[0\]\.args\[1\]: .*NUL/],
  [{ checks: [{ ...unit, baseEligible: "true" }] }, /^checks\[0\]\.baseEligible: /],
  [{ checks: [{ ...unit, base_eligible: true }] }, /^checks\[0\]: .*"base_eligible"/],
  [{ checks: [{ ...unit, timeoutMs: 2 ** 31 }] }, /^checks\[0\]\.timeoutMs: /],
  [{ checks: [unit], untested: "the rest" }, /^untested: /],
])("refuses %j", (plan, reason) => {
  expect(validatePlan(plan, nowhere).reasons).toEqual([expect.stringMatching(reason)]);
});

test("refuses a plan past its size", () => {
  const plan = { checks: [{ ...unit, args: ["x".repeat(2 ** 20)] }] };
  expect(validatePlan(plan, nowhere).reasons).toEqual([expect.stringContaining("at most")]);
});

test.each(["repo", "my repo (2)"])("a base-eligible check may not name the candidate, %s", (name) => {
  const { root } = project({}, name);
  const parent = dirname(root);
  mkdirSync(join(root, "pkg"));
  symlinkSync(root, join(parent, "link"));
  vi.stubEnv("HOME", parent);
  onTestFinished(() => void vi.unstubAllEnvs());
  const checkout = checkoutAt(join(root, "pkg"));
  const reasonsFor = (text: string, baseEligible = true) =>
    validatePlan({ checks: [{ id: "a", command: text, args: ["-v", text], baseEligible }] }, checkout)
      .reasons;

  for (const text of [
    ...[root, `${root}/`, `${root}:/src`, `${root}/not/yet/there`, `-v${root}:/src`, `-I${root}/include`],
    ...[`--mount=type=bind,src=${root},dst=/src`, `cd '${root}' && make`, `cd ${root};make`],
    ...[`${parent}//${name}`, `${parent}/./${name}/pkg`, `${parent}/x/../${name}`, `../../${name}/pkg`],
    ...[`${parent}/link/test.js`, `~/${name}`, `cd "$HOME/${name}"`, pathToFileURL(root).href],
  ]) {
    expect(
      reasonsFor(text)?.map((reason) => reason.split(":")[0]),
      text,
    ).toEqual(["checks[0].command", "checks[0].args[1]"]);
    expect(reasonsFor(text, false)).toBeUndefined();
  }
  for (const text of [
    ...[".", "./test.sh", "../pkg/test.js", ".:/src", "/usr/bin/env", "https://example.com/repo", "1..3"],
    ...[`${root}-cache`, `${root}2/x`, `${root}.git`, `/mirror${root}`, parent],
  ]) {
    expect(reasonsFor(text), text).toBeUndefined();
  }
});

test("any JSON gets a plan or reasons, and the verifier runs exactly the plans that are accepted", async () => {
  const { root } = project();
  const checkout = checkoutAt(root);
  const mostly = <Value>(good: fc.Arbitrary<Value>) =>
    fc.oneof({ weight: 12, arbitrary: good }, { weight: 1, arbitrary: fc.jsonValue({ maxDepth: 2 }) });
  const pieces = fc.constantFrom(root, "/", "..", "~", "%", "\0", "\\", ":", " ", "a", "\ud800", "-I");
  const text = fc.array(pieces, { maxLength: 4 }).map((parts) => parts.join(""));
  const check = fc.record(
    {
      id: mostly(fc.constantFrom("a", "b", "c", "__proto__")),
      command: fc.oneof(
        fc.constant("true"),
        fc.constant(null),
        text.map((name) => `${name}/absent`),
      ),
      args: mostly(fc.array(text, { maxLength: 2 })),
      baseEligible: mostly(fc.boolean()),
    },
    { requiredKeys: ["id", "command"] },
  );
  const plans = mostly(
    fc.record({ checks: mostly(fc.array(mostly(check), { minLength: 1, maxLength: 2 })) }),
  );
  let accepted = 0;
  await fc.assert(
    fc.asyncProperty(plans, async (plan) => {
      const { value, reasons } = validatePlan(plan, checkout);
      if (reasons) return void (await expect(verify(plan, { cwd: root })).rejects.toMatchObject({ reasons }));
      accepted++;
      expect(value).toEqual(plan);
      const { checks } = await verify(value, { cwd: root });
      expect(checks.map(({ id }) => id)).toEqual(value.checks.map(({ id }) => id));
    }),
    { seed: 7, numRuns: 400 },
  );
  expect(accepted).toBeGreaterThan(40);
});
