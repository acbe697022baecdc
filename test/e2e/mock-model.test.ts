import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { AGENTS, OLD_PI, piAgent } from "./support/agents.ts";
import { openSandbox } from "./support/sandbox.ts";

test.for([...AGENTS, OLD_PI, piAgent("1.11.0", "openai-responses")])(
  "$name $version follows the mock model's script",
  async (agent) => {
    const box = await openSandbox(agent);
    onTestFinished(box.close);
    box.model.script({ status: 500 }, { tools: [agent.shell("echo ran > proof")] }, { text: "All done." });

    const result = await box.run(agent.command, ...agent.prompt("Go."));

    expect(result).toMatchObject({ code: 0, stdout: "All done.\n" });
    expect(readFileSync(join(box.project, "proof"), "utf8")).toBe("ran\n");
    expect(box.model.calls).toHaveLength(3);
  },
);
