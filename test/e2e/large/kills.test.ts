import { execFileSync } from "node:child_process";
import { appendFileSync, existsSync, readFileSync, renameSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setImmediate, setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { seeded } from "../../../bench/inputs/seeded.mjs";
import { Homes, WRITERS } from "../../../bench/inputs/transcripts.mjs";
import { eventsOf, scratch, start, turnscope } from "../../cli/running.ts";
import { checkAtof } from "../../support/check-atof.ts";

const SEEDS = Array.from({ length: Number(process.env.SEEDS ?? 4) }, (_, seed) => seed + 1);
const THEIRS = '{"note":"appended by another program"}';

/** `grow` adds to the input, and `tools` counts the tool calls in it once it has grown three times. */
interface Input {
  readonly args: string[];
  readonly env?: NodeJS.ProcessEnv;
  grow(): void;
  tools(): number;
}

function hookLog(seed: number): Input {
  const workload = ["bench/workload.mjs", "--agent", "mixed", "--hooks", "6000", "--seed", String(seed)];
  const log = execFileSync(process.execPath, workload, { maxBuffer: 2 ** 28, stdio: "pipe" });
  const path = join(scratch(), "hooks.jsonl");
  let thirds = 0;
  return {
    args: ["replay", path],
    grow: () => writeFileSync(path, log.subarray(0, Math.ceil((log.length * ++thirds) / 3))),
    tools: () => log.toString().match(/"(PreToolUse|tool_call)"/g)?.length ?? 0,
  };
}

function agentHomes(seed: number): Input {
  const homes = new Homes(scratch(), seed);
  return {
    args: ["import"],
    env: { ...homes.environment, HOME: scratch() },
    grow: () => {
      for (let round = 0; round < 3; round++)
        for (const agent of Object.keys(WRITERS)) homes.addSession(agent);
    },
    tools: () => homes.counts.tools,
  };
}

const sizeOf = (path: string): number => statSync(path, { throwIfNoEntry: false })?.size ?? 0;

describe.each([
  ["replay", hookLog],
  ["import", agentHomes],
])("%s --state --atof", (_, inputOf) => {
  test.each(SEEDS)("writes each line once, however it is killed (seed %i)", async (seed) => {
    const { random } = seeded(seed);
    const { args, env, grow, tools } = inputOf(seed);
    const file = join(scratch(), "trace.jsonl");
    const command = [...args, "--state", scratch(), "--atof", file];
    const moved: string[] = [];
    let appended = 0;

    async function kill(): Promise<void> {
      const before = sizeOf(file);
      const { child, result } = start(command, env);
      // The file is written in a few milliseconds, which a random time would seldom hit.
      if (random() < 0.5) await sleep(100 + random() * 700);
      else while (child.exitCode === null && sizeOf(file) === before) await setImmediate();
      child.kill("SIGKILL");
      const { code, stderr } = await result;
      expect([0, null], stderr).toContain(code);
    }

    for (let day = 0; day < 3; day++) {
      grow();
      await kill();
      if (existsSync(file) && random() < 0.4) {
        appendFileSync(file, `${THEIRS}\n`);
        appended++;
      }
      if (existsSync(file) && random() < 0.3) {
        moved.push(`${file}.${day}`);
        renameSync(file, `${file}.${day}`);
      }
      if (random() < 0.5) await kill();
    }
    expect(await turnscope([...command, "--close"], "", env)).toMatchObject({ code: 0 });

    const lines = [...moved, file].flatMap((path) => readFileSync(path, "utf8").split("\n").slice(0, -1));
    const ours = lines.filter((line) => line.trim() !== THEIRS);
    expect(lines.length - ours.length).toBe(appended);
    expect(checkAtof(ours).violations).toEqual([]);
    const events = eventsOf(ours.join("\n"));
    expect(new Set(events.map((event) => event.uuid + event.scope_category)).size).toBe(events.length);
    expect(events.filter(({ category }) => category === "tool")).toHaveLength(2 * tools());
  });
});
