import { readFileSync } from "node:fs";
import { builtInAgents } from "../../src/index.ts";
import { readHookLogs } from "../../src/logs/hook-logs.ts";
import type { Input } from "../../src/logs/input.ts";
import type { LogProblem, LogRecord, ReadOptions } from "../../src/logs/records.ts";

export interface Reading {
  records: LogRecord[];
  payloads: Record<string, unknown>[];
  /** Each as `line code`. */
  problems: string[];
  copies: number;
}

export function inputOf(content: string | Buffer, chunkSize = 65_536, name = "log"): Input {
  const bytes = Buffer.from(content);
  return {
    name,
    async *open() {
      for (let at = 0; at < bytes.length; at += chunkSize) yield bytes.subarray(at, at + chunkSize);
    },
  };
}

export async function read(
  logs: (string | Buffer | Input)[],
  options: Partial<ReadOptions> = {},
): Promise<Reading> {
  const inputs = logs.map((log) => (typeof log === "string" || Buffer.isBuffer(log) ? inputOf(log) : log));
  const records: LogRecord[] = [];
  const problems: string[] = [];
  let copies = 0;
  const onProblem = ({ line, code }: LogProblem) => problems.push(`${line} ${code}`);
  for await (const batch of readHookLogs(inputs, {
    agents: builtInAgents,
    onProblem,
    onCopy: () => copies++,
    ...options,
  })) {
    records.push(...batch);
  }
  return { records, payloads: records.map((record) => record.payload), problems, copies };
}

export const jsonl = (values: unknown[]): string =>
  values.map((value) => `${JSON.stringify(value)}\n`).join("");

export const hook = (n: number | string): Record<string, unknown> => ({
  session_id: "s",
  hook_event_name: "Stop",
  n,
});

export function linesOf(path: string) {
  return readFileSync(path, "utf8")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
}
