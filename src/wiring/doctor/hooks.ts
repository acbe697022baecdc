/** Everything that decides whether one agent's hooks fire. It reads files, and runs and contacts nothing. */
import { dirname } from "node:path";
import { checkClaudeCode, claudeCodeSwitches } from "../../agents/claude-code/wiring/doctor.ts";
import { checkCodex, codexSwitches } from "../../agents/codex/wiring/doctor.ts";
import { readLink } from "../../agents/pi/extension/connection.ts";
import { checkPi } from "../../agents/pi/wiring/doctor.ts";
import type { Installation } from "../installation.ts";
import type { Link } from "../link.ts";
import { findProgram } from "../programs.ts";
import type { Wiring } from "../wiring.ts";
import { fail, type Note, ok, type Surroundings } from "./finding.ts";
import { checkOwnFiles } from "./own-files.ts";

export interface HookHealth {
  readonly notes: Note[];
  /** Where the hooks post. */
  readonly link?: Link;
}

/** Gives `undefined` for an agent that nothing wires up. */
export function checkHooks(
  installation: Installation,
  surroundings: Surroundings,
  env: NodeJS.ProcessEnv,
): HookHealth | undefined {
  const { wiring, contents, folder, home } = installation;
  const hasFolder = contents.ours.size + contents.others.length > 0;
  const pi = wiring.name === "pi" ? checkPi(home, surroundings) : undefined;
  if (!hasFolder && !pi?.isKnown) return undefined;

  const notes = hasFolder ? checkOwnFiles(installation) : [];
  if (pi) notes.push(...pi.notes);
  else notes.push(...(wiring.name === "codex" ? checkCodex : checkClaudeCode)(installation, surroundings));
  if (wiring.needsCurl && !findProgram("curl", env)) {
    const fix = process.platform === "darwin" ? "brew install curl" : "sudo apt-get install curl";
    notes.push(fail("curl_missing", "The hook command needs curl, which is not on the PATH.", fix));
  }
  const [copy] = pi?.loaded ?? [];
  if (notes.every(({ status }) => status === "info"))
    notes.unshift(ok("hooks", `Hooks load from ${copy ?? folder}.`));
  return { notes, link: installation.link ?? (copy === undefined ? undefined : readLink(dirname(copy))) };
}

/** What would keep the hooks of a `run` from firing. No setting keeps pi from loading an `-e`. */
export function switchedOff({ name }: Wiring, home: string, surroundings: Surroundings): Note[] {
  if (name === "pi") return [];
  const notes = (name === "codex" ? codexSwitches : claudeCodeSwitches)(home, surroundings);
  return notes.filter(({ status }) => status === "fail");
}
