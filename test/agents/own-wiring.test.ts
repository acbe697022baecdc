import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { afterEach, expect, test, vi } from "vitest";
import { pi } from "../../src/classification/pi/table.ts";
import { diagnose } from "../../src/wiring/doctor/diagnose.ts";
import { jsonFile } from "../../src/wiring/files/seal.ts";
import type { WiredAgent } from "../../src/wiring/installation.ts";
import { planRun } from "../../src/wiring/run/plan.ts";
import { planInstall } from "../../src/wiring/setup/install.ts";
import { planUninstall } from "../../src/wiring/setup/uninstall.ts";
import { carryOut } from "../../src/wiring/setup/work.ts";
import { scratch } from "../cli/running.ts";

/** It has no hook command, no checks of its own and no model route. */
const acme: WiredAgent = {
  ...pi,
  name: "acme",
  home: { variable: "ACME_HOME", path: [".acme"] },
  wiring: {
    command: "acme-cli",
    npmPackage: "acme",
    versions: { oldest: "1.0.0", verified: "1.0.0" },
    folder: "plugins/turnscope",
    files: ({ socket }) => ({ "plugin.json": jsonFile({ socket }) }),
    launch: (args, { folder }) => ({ args, env: { ACME_PLUGIN: folder } }),
  },
};

afterEach(() => void vi.unstubAllEnvs());

test("an agent with only a wiring is installed, checked and uninstalled", async () => {
  const [home, state] = [scratch(), scratch()];
  vi.stubEnv("ACME_HOME", home);
  const codes = async () => (await diagnose([acme], { state, offline: true })).map(({ code }) => code);

  expect(await carryOut(await planInstall([acme], [], { state }))).toEqual([]);
  expect(readFileSync(join(home, "plugins/turnscope/plugin.json"), "utf8")).toContain(state);
  expect(JSON.parse(readFileSync(join(state, "on-demand.json"), "utf8")).env.ACME_HOME).toBe(home);
  expect(await codes()).toEqual(["agent_absent", "hooks", "never_heard", "not_contacted"]);

  await carryOut(planUninstall([acme], []));
  expect(existsSync(join(home, "plugins"))).toBe(false);
  expect(await codes()).toEqual(["agent_absent", "hooks_missing"]);
});

test("it is run by its own launch, and the proxy is refused", async () => {
  vi.stubEnv("ACME_HOME", scratch());
  const request = { command: "acme-cli", args: ["go"], dryRun: true };

  expect((await planRun(acme, request)).launch("/ours")).toEqual({
    args: ["go"],
    env: { ACME_PLUGIN: "/ours" },
  });
  await expect(planRun(acme, { ...request, upstreams: {} })).rejects.toThrow("the proxy cannot front acme");
});
