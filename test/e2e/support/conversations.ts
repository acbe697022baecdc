// Drives a running agent, and the conversation that both `run` and `install` are held to.
import { once } from "node:events";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import type { RealAgent } from "./agents.ts";
import { openSandbox, type Sandbox } from "./sandbox.ts";
import { eventually, expectModelCalls, type Trace, valuesOf } from "./traces.ts";

export async function sandboxFor(agent: RealAgent): Promise<Sandbox> {
  const box = await openSandbox(agent);
  onTestFinished(box.close);
  return box;
}

export interface Dialogue {
  /** Writes a line of JSON, and waits until `reply` shows in the output that follows. */
  say(message: object, reply?: string): Promise<void>;
  signal(name: NodeJS.Signals): void;
  /** Closes the input, and waits for the exit. */
  end(): Promise<{ code: number | null; signal: string | null }>;
}

export function talkTo(box: Sandbox, [command = "", ...args]: readonly string[]): Dialogue {
  const child = box.start(command, ...args);
  const exited = once(child, "exit");
  let output = "";
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (chunk) => (output += chunk));
  return {
    async say(message, reply = ""): Promise<void> {
      output = "";
      child.stdin.write(`${JSON.stringify(message)}\n`);
      await eventually(() => expect(output).toContain(reply));
    },
    signal: (name) => void child.kill(name),
    async end() {
      child.stdin.end();
      const [code, signal] = await exited;
      return { code, signal };
    },
  };
}

export const CLAUDE_DIALOGUE = [
  "-p",
  "--input-format",
  "stream-json",
  "--output-format",
  "stream-json",
  "--verbose",
];
export const claudePrompt = (content: string): object => ({
  type: "user",
  message: { role: "user", content },
});

export const awaitFile = (box: Sandbox, name: string): Promise<void> =>
  eventually(() => expect(existsSync(join(box.project, name))).toBe(true));

/** Resumes the latest session with a prompt, and interrupts it, as its user would, once `busy` resolves. */
async function interrupt(
  box: Sandbox,
  launch: readonly string[],
  text: string,
  busy: () => Promise<void>,
): Promise<void> {
  if (box.agent.name === "codex") {
    const codex = talkTo(box, [...launch, ...box.agent.resume(text)]);
    await Promise.all([codex.end(), busy().then(() => codex.signal("SIGINT"))]);
  } else if (box.agent.name === "pi") {
    const pi = talkTo(box, [...launch, "--continue", "--mode", "rpc"]);
    await pi.say({ type: "prompt", message: text });
    await busy();
    await pi.say({ type: "abort" }, "agent_settled");
    await pi.end();
  } else {
    const claude = talkTo(box, [...launch, "--continue", ...CLAUDE_DIALOGUE]);
    await claude.say(claudePrompt(text));
    await busy();
    await claude.say(
      { type: "control_request", request_id: "1", request: { subtype: "interrupt" } },
      '"type":"result"',
    );
    await claude.end();
  }
}

/** A retry, a tool that works and one that fails. Then, in a second process, a tool that is interrupted. */
export async function holdConversation(box: Sandbox, launch: readonly string[]): Promise<void> {
  const { agent, model } = box;
  model.script(
    { status: 500 },
    { tools: [agent.shell("echo first-$((20 + 22))")] },
    { tools: [agent.shell("exit 3")] },
    { text: "All done." },
    { tools: [agent.shell("touch started; sleep 120")] },
  );
  const [command = "", ...args] = launch;
  expect(await box.run(command, ...args, ...agent.prompt("Do two things."))).toMatchObject({
    code: 0,
    stdout: "All done.\n",
  });
  await interrupt(box, launch, "Now wait.", () => awaitFile(box, "started"));
}

export function expectConversation(trace: Trace, { agent, model }: Sandbox): void {
  const [sessions, runs, turns, tools] = ["session", "run", "turn", "tool"].map(trace.all);
  expect(new Set(valuesOf(sessions, "session_id")).size).toBe(1);
  expect(valuesOf(sessions, "agent_kind")).toEqual([agent.name, agent.name]);
  expect(runs).toMatchObject([
    {
      input: { prompt: "Do two things." },
      metadata: { run_seq: 0, outcome: "ok", retried: true, failed_tools: 1 },
    },
    { input: { prompt: "Now wait." }, metadata: { run_seq: 1, outcome: "interrupted" } },
  ]);
  expect(runs.map((run) => run.parent)).toEqual(sessions);
  // pi has a turn for each request, and one more after an abort.
  expect(valuesOf(turns, "turn_seq")).toEqual(agent.name === "pi" ? [0, 1, 2, 3, 4, 5] : [0, 1]);
  expect(valuesOf(tools, "outcome")).toEqual(["ok", "error", "interrupted"]);
  expect(tools.map((tool) => tool.parent?.parent)).toEqual([runs[0], runs[0], runs[1]]);
  expect(JSON.stringify(tools[0]?.output)).toContain("first-42");
  expect(model.calls).toHaveLength(5);
  expectModelCalls(trace, model.calls);
}
