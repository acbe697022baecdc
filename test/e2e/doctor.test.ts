// doctor works out from files what an agent will load. Here the agents themselves say whether it is right.
import { appendFileSync, cpSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { CLAUDE_CODE, CODEX, PI, type RealAgent } from "./support/agents.ts";
import { sandboxFor } from "./support/conversations.ts";
import type { Sandbox } from "./support/sandbox.ts";

const PI_FOLDER = ".pi/agent/extensions/turnscope";
const piFilter =
  (...extensions: string[]) =>
  (box: Sandbox) =>
    box.write(
      ".pi/agent/settings.json",
      JSON.stringify({ defaultProvider: "mock", defaultModel: "mock-model", extensions }),
    );
const claudeSettings = (settings: object) => (box: Sandbox) =>
  box.write(".claude/settings.json", JSON.stringify(settings));

function intoProject(box: Sandbox, isTrusted: boolean): void {
  cpSync(join(box.home, PI_FOLDER), join(box.project, ".pi/extensions/turnscope"), { recursive: true });
  rmSync(join(box.home, PI_FOLDER), { recursive: true });
  if (isTrusted) box.write(".pi/agent/trust.json", JSON.stringify({ [box.project]: true }));
}

test.for<[what: string, works: boolean, RealAgent, (box: Sandbox) => unknown]>([
  ["an excluding glob", false, PI, piFilter("!extensions/**")],
  ["a forced path", true, PI, piFilter("!*.js", "+extensions/turnscope/index.js")],
  ["an ignore file", false, PI, (box) => box.write(".pi/agent/extensions/.gitignore", "turn*/\n")],
  ["an untrusted project", false, PI, (box) => intoProject(box, false)],
  ["a trusted project", true, PI, (box) => intoProject(box, true)],
  ["an untouched Codex", true, CODEX, () => {}],
  [
    "lost trust",
    false,
    CODEX,
    (box) => box.write(".codex/config.toml", CODEX.setup(box.modelUrl).files[".codex/config.toml"]),
  ],
  [
    "one disabled hook",
    false,
    CODEX,
    (box) => appendFileSync(join(box.home, ".codex/config.toml"), "enabled = false\n"),
  ],
  ["an untouched Claude Code", true, CLAUDE_CODE, () => {}],
  ["disableAllHooks", false, CLAUDE_CODE, claudeSettings({ disableAllHooks: true })],
  [
    "a disabled plugin",
    false,
    CLAUDE_CODE,
    claudeSettings({ enabledPlugins: { "turnscope@skills-dir": false } }),
  ],
])("with %s, that hooks work is %s", async ([, works, agent, arrange]) => {
  const box = await sandboxFor(agent);
  let heard = "";
  const gateway = createServer((request, response) => {
    request.on("data", (chunk) => (heard += chunk)).on("end", () => response.end("{}"));
  });
  onTestFinished(() => gateway.close().closeAllConnections());
  await box.run("turnscope", "install", agent.name, "--gateway", await box.network.host(gateway));
  arrange(box);
  box.model.script({ text: "Done." });

  const doctor = await box.run("turnscope", "doctor", agent.name, "--offline");
  const { stdout } = await box.run(agent.command, ...agent.prompt("Go."));

  expect(stdout).toBe("Done.\n");
  expect(doctor.stdout).toContain(`ok    Version ${agent.version}.`);
  expect({ doctor: doctor.code === 0, agent: /SessionEnd|session_shutdown/.test(heard) }).toEqual({
    doctor: works,
    agent: works,
  });
});
