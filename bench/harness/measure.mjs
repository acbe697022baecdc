import { spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, mkdtempSync, openSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { GNU_TIME } from "./programs.mjs";

/**
 * Runs a command to its end. Seconds and megabytes cover its whole process, start-up and all threads included.
 * Its output is returned, unless `outputFile` takes it.
 */
export async function measure(command, { cwd, env, outputFile } = {}) {
  const output = outputFile === undefined ? "pipe" : openSync(outputFile, "w");
  // The user's store stays out of it, and no round profits from the one before.
  const XDG_STATE_HOME = mkdtempSync(join(tmpdir(), "turnscope-state-"));
  const began = performance.now();
  const child = spawn(GNU_TIME, ["--format", "\n%U %S %M", ...command], {
    cwd,
    // An OTEL_* or NODE_OPTIONS setting would change the work.
    env: { PATH: process.env.PATH, HOME: process.env.HOME, XDG_STATE_HOME, ...env },
    stdio: ["ignore", output, "pipe"],
  });
  const [stdout, notes, [code]] = await Promise.all([
    child.stdout ? text(child.stdout) : "",
    text(child.stderr),
    once(child, "close"),
  ]);
  const wall = (performance.now() - began) / 1000;
  rmSync(XDG_STATE_HOME, { recursive: true });
  if (output !== "pipe") closeSync(output);
  const lastLine = notes.trimEnd().lastIndexOf("\n");
  const stderr = notes.slice(0, lastLine);
  if (code !== 0)
    throw new Error(`${command.join(" ")} exited with ${code}:\n${stderr}${stdout.slice(0, 2000)}`);
  const [user, system, kibibytes] = notes.slice(lastLine).trim().split(" ").map(Number);
  return { wall, cpu: user + system, peak: (kibibytes * 1024) / 1e6, stdout, stderr };
}

export const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

/** The sides take turns, so that a change in the machine's load meets all. Gives median times and the highest peak. */
export async function compare(sides, rounds) {
  const runs = Object.fromEntries(Object.keys(sides).map((name) => [name, []]));
  for (let round = 0; round < rounds; round++) {
    for (const [name, run] of Object.entries(sides)) runs[name].push(await run());
  }
  const summaryOf = (results) => ({
    wall: median(results.map(({ wall }) => wall)),
    cpu: median(results.map(({ cpu }) => cpu)),
    peak: Math.max(...results.map(({ peak }) => peak)),
  });
  return Object.fromEntries(Object.entries(runs).map(([name, results]) => [name, summaryOf(results)]));
}
