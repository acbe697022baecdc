// usage: gate.mjs [--seed 1] [--hooks 30000]
// What 100 rules add to the round trip of the hooks that they judge. Three `turnscope serve` processes take turns at
// the same hooks: one has the policy, and two have none, so that `control_ratio` shows the noise. Every rule names
// the tool and has a pattern, and none matches, so none spares the others. Needs a build. Prints JSON.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { httpClient, prepared, TOKEN } from "./gateway/clients.mjs";

const { values: args } = parseArgs({
  options: { seed: { type: "string", default: "1" }, hooks: { type: "string", default: "30000" } },
});
const BLOCK = 200;
const WARM_UP_SHARE = 0.3;
const ROOT = new URL("..", import.meta.url);
const scratch = mkdtempSync(join(tmpdir(), "turnscope-bench-"));
process.on("exit", () => rmSync(scratch, { recursive: true }));

const PROGRAMS =
  "rm git npm docker kubectl terraform curl ssh psql aws gcloud helm dd chmod chown sudo pip cargo scp mkfs";
const PATTERNS = PROGRAMS.split(" ").flatMap((program) => [
  `^${program} -rf`,
  `\\b${program}\\s+push\\b.*--force`,
  `${program} .*\\|\\s*(?:ba)?sh\\b`,
  `(?:^|[;&|]\\s*)${program} destroy`,
  `\\.${program}/credentials$`,
]);
const rules = PATTERNS.map((command) => ({ tool: ["Bash", "bash"], match: { command }, deny: command }));
writeFileSync(join(scratch, "policy.json"), JSON.stringify({ rules }));

const SCRIPT_LINE =
  "git log --oneline -n 20 -- src/module.ts | grep -v merge && npm test -- --reporter dot\n";
const COMMANDS = {
  short_commands: (command) => command,
  scripts_of_2_kB: (command) => SCRIPT_LINE.repeat(23) + command,
};

function workload(commandOf) {
  const flags = ["--agent", "mixed", "--seed", args.seed, "--hooks", args.hooks];
  const options = { cwd: ROOT, encoding: "utf8", maxBuffer: 2 ** 29, stdio: ["ignore", "pipe", "ignore"] };
  const lines = execFileSync(process.execPath, ["bench/workload.mjs", ...flags], options)
    .trimEnd()
    .split("\n");
  return lines.map((line) => {
    const hook = JSON.parse(line);
    const { hook_event_name: name, tool_input, input = tool_input } = hook.payload;
    const isJudged = name === "PreToolUse" || name === "tool_call";
    if (isJudged) input.command = commandOf(input.command);
    return { ...prepared(hook), isJudged };
  });
}

async function serve(...flags) {
  const command = ["dist/bundle/turnscope.cjs", "serve", "--json", "--port", "0", "--no-transcripts"];
  const options = { cwd: ROOT, env: { TURNSCOPE_TOKEN: TOKEN }, stdio: ["ignore", "pipe", "inherit"] };
  const child = spawn(
    process.execPath,
    [...command, "--state", mkdtempSync(join(scratch, "state-")), ...flags],
    options,
  );
  process.prependListener("exit", () => child.kill("SIGKILL"));
  const { url } = JSON.parse(await once(child.stdout, "data"));
  return { child, url, client: await httpClient(new URL(url).port), judged: [], all: [] };
}

/** The figures are void unless a call gets as far as the last rule. */
async function checkLastRule({ url }) {
  const call = {
    type: "tool_call",
    session_id: "check",
    toolName: "bash",
    input: { command: "cat .mkfs/credentials" },
  };
  const request = { method: "POST", headers: { "x-turnscope-token": TOKEN }, body: JSON.stringify(call) };
  const { error } = await (await fetch(`${url}/hooks/pi`, request)).json();
  if (error?.reason !== PATTERNS[99]) throw new Error("The hundredth rule did not refuse its call.");
}

async function measure(hooks) {
  const servers = await Promise.all([serve(), serve(), serve("--policy", join(scratch, "policy.json"))]);
  for (let at = 0; at < hooks.length; at += BLOCK) {
    for (const turn of servers.keys()) {
      const server = servers[(at / BLOCK + turn) % servers.length];
      for (const hook of hooks.slice(at, at + BLOCK)) {
        const began = performance.now();
        await server.client.post(hook);
        const micros = (performance.now() - began) * 1000;
        if (at < hooks.length * WARM_UP_SHARE) continue;
        server.all.push(micros);
        if (hook.isJudged) server.judged.push(micros);
      }
    }
  }
  await checkLastRule(servers[2]);
  for (const { child, client } of servers) {
    client.close();
    child.kill("SIGKILL");
    await once(child, "exit");
  }
  return { judged_hooks: summarise(servers, "judged"), all_hooks: summarise(servers, "all") };
}

function summarise(servers, kind) {
  const [plain, control, gated] = servers.map(
    (server) => server[kind].sort((a, b) => a - b)[server[kind].length >> 1],
  );
  const baseline = (plain + control) / 2;
  const figures = {
    no_policy_median_us: baseline,
    policy_median_us: gated,
    ratio: gated / baseline,
    control_ratio: control / plain,
  };
  const rounded = Object.entries(figures).map(([name, value]) => [name, Number(value.toPrecision(4))]);
  return { samples: servers[0][kind].length, ...Object.fromEntries(rounded) };
}

const results = { node: process.version, rules: rules.length };
for (const [name, commandOf] of Object.entries(COMMANDS)) results[name] = await measure(workload(commandOf));
console.log(JSON.stringify(results, null, 2));
