import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { AGENTS } from "./support/agents.ts";
import { sandboxFor } from "./support/conversations.ts";
import { awaitTrace, eventually, expectModelCalls, valuesOf } from "./support/traces.ts";

test.for(AGENTS)(
  "status follows $name, and its run stays whole while the gateway is replaced",
  async (agent) => {
    const box = await sandboxFor(agent);
    const [file, page] = [join(box.home, "trace.jsonl"), join(box.home, "page.html")];
    const expectDoing = (session: object): Promise<void> =>
      eventually(async () => {
        const { stdout } = await box.run("turnscope", "status", "--json");
        expect(JSON.parse(stdout).sessions).toMatchObject([session]);
      });
    await box.run("turnscope", "install", agent.name, "--atof", file);
    const wait = "until [ -e go ]; do sleep 0.1; done";
    let release = (): void => {};
    const released = new Promise<void>((resolve) => (release = resolve));
    box.model.script(
      { tools: [agent.shell("echo one")] },
      () => released.then(() => ({ tools: [agent.shell(wait)] })),
      { text: "Done." },
    );

    const running = box.run(agent.command, ...agent.prompt("Go."));
    await eventually(() => expect(readFileSync(file, "utf8")).toMatch(/"end".*"scope_role":"tool"/));
    await expectDoing({ agent: agent.name, doing: "model" });
    const { stdout } = await box.run("turnscope", "install", agent.name, "--atof", file, "--html", page);
    release();
    await expectDoing({ doing: "tool", hint: expect.stringContaining(wait) });
    await eventually(() => expect(readFileSync(page, "utf8")).toMatch(/"role":"tool".*"outcome":"open"/));
    await eventually(() =>
      expect(readFileSync(page, "utf8")).toMatch(/"role":"session".*"outcome":"open".*"total_usage"/),
    );
    box.write("../project/go", "");

    expect([stdout, (await running).code]).toEqual([expect.stringContaining("is replaced"), 0]);
    const trace = await awaitTrace(file, 1);
    expect(valuesOf(trace.all("run"), "outcome")).toEqual(["ok"]);
    expectModelCalls(trace, box.model.calls);
  },
);
