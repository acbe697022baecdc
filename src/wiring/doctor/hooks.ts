/** Everything that decides whether one agent's hooks fire. It reads files, and runs and contacts nothing. */
import { homedir } from "node:os";
import type { Agent } from "../../core/agent/agent.ts";
import type { Link, Note, Surroundings } from "../../core/agent/wiring.ts";
import type { Installation } from "../installation.ts";
import { findProgram } from "../programs.ts";
import { fail, ok } from "./finding.ts";
import { checkOwnFiles } from "./own-files.ts";

/** `link` is where the hooks post. Gives `undefined` for an agent that nothing wires up. */
export function checkHooks(installation: Installation): { notes: Note[]; link?: Link } | undefined {
  const { agent, contents, folder, link } = installation;
  const hasFolder = contents.ours.size + contents.others.length > 0;
  const loading = agent.doctor?.check(surroundingsOf(installation.home), link);
  if (!hasFolder && !loading?.isKnown) return undefined;

  const notes = [...(hasFolder ? checkOwnFiles(installation) : []), ...(loading?.notes ?? [])];
  if (agent.wiring.needsCurl && !findProgram("curl", process.env)) {
    const fix = process.platform === "darwin" ? "brew install curl" : "sudo apt-get install curl";
    notes.push(fail("curl_missing", "The hook command needs curl, which is not on the PATH.", fix));
  }
  if (notes.every(({ status }) => status === "info"))
    notes.unshift(ok("hooks", `Hooks load from ${loading?.copy?.path ?? folder}.`));
  return { notes, link: link ?? loading?.copy?.link };
}

/** What would keep the hooks of a `run` from firing. */
export function switchedOff({ doctor }: Agent, home: string): Note[] {
  return doctor?.switches?.(surroundingsOf(home)).filter(({ status }) => status === "fail") ?? [];
}

const surroundingsOf = (home: string): Surroundings => ({ home, cwd: process.cwd(), userHome: homedir() });
