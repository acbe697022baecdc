import { appendFileSync, cpSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { eventsOf, scratch, start, turnscope } from "./running.ts";

/** A copy of a recording's home, in the place where the agent keeps it. */
function machine(recording) {
  const HOME = scratch();
  const home = join(HOME, ".claude");
  cpSync(`fixtures/claude-code/${recording}/agent-home`, home, { recursive: true });
  const folder = join(home, "projects/-home-dev-project");
  const file = join(folder, readdirSync(folder).find((name) => name.endsWith(".jsonl")) as string);
  return { env: { HOME }, home, file };
}

test("the id that sessions prints is shown, and exported from its file or else from the store", async () => {
  const { env, home } = machine("06-subagents");
  const list = await turnscope(["sessions"], "", { ...env, COLUMNS: "80" });
  const [, id = ""] = /\n(\S+) .* claude-code +Use two sub/.exec(list.stdout) ?? [];
  const run = await turnscope(["show", id, "--run", "1"], "", env);
  expect(run.stdout).toContain("Start a background subagent");
  expect(run.stdout).not.toContain("Do subtask [[A]]");
  expect(await turnscope(["show", id, "--run", "99"], "", env)).toMatchObject({ code: 2, stdout: "" });

  const exported = () => turnscope(["show", id, "--atof", "-"], "", env);
  const calls = ({ stdout }) =>
    eventsOf(stdout)
      .filter(({ category, scope_category }) => /llm|tool/.test(category) && scope_category === "end")
      .map(({ uuid, metadata }) => JSON.stringify([uuid.slice(19), metadata.outcome, metadata.cost_usd]))
      .sort();
  const fromFile = await exported();
  expect(fromFile.stdout).toContain('"result"');
  expect(fromFile.stderr).not.toContain("from the store");
  rmSync(home, { recursive: true });
  const fromStore = await exported();
  expect(fromStore.stderr).toContain("from the store");
  expect(calls(fromStore)).toEqual(calls(fromFile));
  expect(calls(fromStore).length).toBeGreaterThan(20);
  expect((await turnscope(["check", "-"], fromStore.stdout)).code).toBe(0);
});

test("a compressed transcript is exported with its content", async () => {
  const home = "fixtures/cases/codex-compressed-rollout/agent-home";
  const { code, stderr } = await turnscope([
    "show",
    "019feae6-7680",
    "--agent-home",
    home,
    "--atof",
    "-",
    "--quiet",
  ]);
  expect([code, stderr]).toEqual([0, ""]);
});

test("--follow shows a tool in a growing file as running, then its end, and stops cleanly on Ctrl-C", async () => {
  const { env, file } = machine("01-simple-tool");
  const text = readFileSync(file, "utf8");
  const shift = Date.now() - Date.parse(/"timestamp":"([^"]+)/.exec(text)?.[1] ?? "");
  const lines = text
    .replace(/(?<="timestamp":")[^"]+/g, (time) => new Date(Date.parse(time) + shift).toISOString())
    .split(/(?<=\n)/);
  const cut = lines.findIndex((line) => line.includes('"tool_result"'));
  writeFileSync(file, lines.slice(0, cut).join(""));

  const { child, result } = start(["show", "last", "--follow"], env);
  let printed = "";
  child.stdout.on("data", (chunk) => (printed += chunk));
  await expect.poll(() => printed, { timeout: 20_000 }).toMatch(/Bash .* running/);
  appendFileSync(file, lines.slice(cut).join(""));
  await expect.poll(() => printed, { timeout: 20_000 }).toMatch(/Bash .* running\n[\s\S]*Bash .*\d+m?s/);
  child.kill("SIGINT");
  expect(await result).toMatchObject({ code: 0, stderr: "" });
});
