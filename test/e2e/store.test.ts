// The examples of docs/store.md in the programs that it names, and several processes on one store.
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { queryStore, updateStore } from "../../src/api/store.ts";
import { scratch, turnscope } from "../cli/running.ts";
import { TOKENS } from "../store/storing.ts";
import { recordings } from "../support/recordings.ts";
import { tokensOfTruth, visibleCalls } from "../support/truth.ts";
import { condaProgram, systemProgram } from "./support/programs.ts";

const PAGE = readFileSync("docs/store.md", "utf8");
const QUERIES = [...PAGE.matchAll(/```sql\n(.*?)```/gs)].map(([, sql]) => sql);
const chosen = recordings.filter(({ name }) => name.includes("/02"));
const truth = tokensOfTruth(chosen.flatMap(visibleCalls));

test("each example gives the same rows in sqlite3 and in DuckDB", async () => {
  const state = scratch();
  for (const { agent, home } of chosen) await updateStore({ state, homes: { [agent]: home } });
  const run = (program, ...args) => execFileSync(program, args, { cwd: state, encoding: "utf8" });
  const sqlite = (...args) => run(systemProgram("sqlite3"), "-readonly", "store.sqlite", ...args);
  const load = /duckdb -cmd "(.*)"/.exec(PAGE)[1];
  const loads = ["llm_calls", "tool_calls", "runs"].map((view) => {
    sqlite("-csv", "-header", `.once ${view}.csv`, `SELECT * FROM ${view}`);
    return load.replaceAll("llm_calls", view);
  });
  const duckdb = (sql) =>
    run(condaProgram("duckdb-cli", "1.5.1", "duckdb"), "-json", "-c", [...loads, sql].join(";"));
  // DuckDB prints a sum of integers as text.
  const rowsOf = (json) =>
    JSON.parse(json, (_, value) => (/^\d+$/.test(value) && value.trim ? Number(value) : value));

  const answers = QUERIES.map((sql) => rowsOf(sqlite("-json", sql)));

  expect(answers[0].reduce((sum, row) => sum + row.output_tokens, 0)).toBe(truth.output);
  for (const [index, sql] of QUERIES.entries()) {
    expect(answers[index]).not.toEqual([]);
    expect(rowsOf(duckdb(sql))).toEqual(answers[index]);
  }
}, 300_000);

test("imports that make one store at the same time count each call once", async () => {
  const state = join(scratch(), "state");
  const imports = [...chosen, ...chosen].map(({ agent, home }) => {
    const variable = { pi: "PI_CODING_AGENT_DIR", codex: "CODEX_HOME", "claude-code": "CLAUDE_CONFIG_DIR" }[
      agent
    ];
    return turnscope(["import"], "", { HOME: scratch(), TURNSCOPE_STATE: state, [variable]: home });
  });

  for (const { code, stderr } of await Promise.all(imports))
    expect([code, stderr]).toEqual([0, expect.not.stringContaining("store")]);
  expect(await queryStore(TOKENS, { state, homes: {} })).toEqual([truth]);
});
