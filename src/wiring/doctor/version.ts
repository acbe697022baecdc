import { execFile } from "node:child_process";
import type { Note } from "../../core/agent/wiring.ts";
import type { WiredAgent } from "../installation.ts";
import { findProgram } from "../programs.ts";
import { fail, info, ok, warn } from "./finding.ts";

const compare = (a: string, b: string): number => a.localeCompare(b, "en", { numeric: true });

function versionOf(program: string, env: NodeJS.ProcessEnv): Promise<string | undefined> {
  return new Promise((resolve) => {
    const options = { env, timeout: 30_000, killSignal: "SIGKILL" } as const;
    execFile(program, ["--version"], options, (error, stdout, stderr) =>
      resolve(error ? undefined : /\d+\.\d+\.\d+/.exec(stdout + stderr)?.[0]),
    ).stdin?.end();
  });
}

export async function checkVersion({ wiring, doctor }: WiredAgent): Promise<Note> {
  const env = { ...process.env, ...doctor?.offline };
  const { command, npmPackage } = wiring;
  const { oldest, verified } = wiring.versions;
  const fix = `npm install -g ${npmPackage}@${verified}`;
  const program = findProgram(command, env);
  if (!program) return info("agent_absent", `${command} is not on the PATH.`, fix);
  const version = await versionOf(program, env);
  if (!version) return warn("version_unknown", `${program} --version failed or gave no version.`, fix);
  if (compare(version, oldest) < 0)
    return fail("version_too_old", `Version ${version} is older than ${oldest}.`, fix);
  const newer = `Version ${version} is newer than ${verified}, the latest one verified.`;
  if (compare(version, verified) > 0) return warn("version_unverified", newer, fix);
  return ok("version", `Version ${version}.`);
}
