import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { scratch } from "../cli/running.ts";
import { imported, recordings } from "../support/recordings.ts";
import { tokensOf, tokensOfTruth, visibleCalls } from "../support/truth.ts";
import { npmProgram } from "./support/programs.ts";

let ccusage = "";
beforeAll(() => {
  ccusage = npmProgram("ccusage", "20.0.24", "ccusage");
});

function theirs({ agent, home }) {
  const homes = {
    pi: { PI_AGENT_DIR: join(home, "sessions") },
    codex: { CODEX_HOME: home },
    "claude-code": { CLAUDE_CONFIG_DIR: home },
  };
  const env = { PATH: process.env.PATH, HOME: scratch(), ...homes[agent] };
  const { totals } = JSON.parse(
    execFileSync(ccusage, ["daily", "--json", "--offline"], { env, encoding: "utf8" }),
  );
  return {
    input: totals.inputTokens + totals.cacheReadTokens + totals.cacheCreationTokens,
    output: totals.outputTokens,
  };
}

/** The calls of `truth.json` as ccusage 20.0.24 counts them. */
function asCcusageCounts(recording) {
  const { agent, name } = recording;
  const calls = visibleCalls(recording);
  // It reads only the replies of turns: no compaction, summary or cache refresh.
  const turns = calls.filter(
    ({ purpose }) => purpose === undefined || purpose === "turn" || purpose === "agent",
  );
  // It takes cache writes from their split by lifetime, which the scripted model left at zero.
  // An interrupted stream, which has one output token, has no such split.
  if (agent === "claude-code")
    return turns.map((call) => (call.output_tokens === 1 ? call : { ...call, cache_write_tokens: 0 }));
  // It counts the first prompt's two calls again in the fork that copied them.
  if (name === "pi/09-sessions") return [...turns, ...turns.slice(0, 2)];
  // A kill leaves the last call with no token_count row, which is what it reads.
  if (name === "codex/08-interrupt-and-kill") return turns.slice(0, -1);
  // It counts nothing of a Codex fork, or of a subagent.
  if (name === "codex/09-resume-and-fork") return turns.filter(({ prompt }) => prompt < 2);
  return turns.filter(({ subagent }) => !subagent);
}

const inAndOut = ({ input, output }) => ({ input, output });

test.each(recordings)("$name: the truth explains any difference from ccusage", async (recording) => {
  const traced = await imported({ homes: { [recording.agent]: recording.home } });
  expect(tokensOf(traced.ends("llm").map(({ metadata }) => metadata.usage))).toEqual(
    tokensOfTruth(visibleCalls(recording)),
  );
  expect(theirs(recording)).toEqual(inAndOut(tokensOfTruth(asCcusageCounts(recording))));
});
