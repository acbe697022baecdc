/** Tells a check that ran on the base and failed from one that the base could not run. Doubt means no proof. */
import { existsSync, realpathSync, statSync } from "node:fs";
import { isAbsolute, join, sep } from "node:path";
import { stripVTControlCharacters } from "node:util";
import { findProgram } from "../wiring/programs.ts";
import type { Execution } from "./check-process.ts";
import { type Checkout, namesCheckout, wordsOf } from "./checkout.ts";
import type { Check } from "./plan.ts";

interface Trial {
  readonly cwd: string;
  readonly env: NodeJS.ProcessEnv;
  readonly execution: Execution;
}

/** What shells and `env` exit with for a program that they cannot find or execute. */
const NOT_RUN = new Set([126, 127]);
/** A program's own crash, as opposed to a kill from outside. */
const CRASH = /SIG(?:ABRT|SEGV|BUS|FPE|ILL|TRAP)$/;

/** How runtimes and task runners say that the script, the target or a dependency is not there. */
const NOT_LOADED =
  /Cannot find (?:module|package)|No module named|can't open (?:file|perl script)|cannot load such file|Could not open input file|Missing script|Could not read package\.json|could not determine executable|Command "[^"\n]{1,200}" not found|command not found|^\S{1,200}: \d+: \S{1,200}: not found|No rule to make target|no makefile found|could not find `Cargo\.toml`|go\.mod file not found|^Could not find '|No tests? (?:files )?found/im;

/** A check may rightly fail for a missing file, but then it does so in both checkouts. */
const MISSING_FILE = /ENOENT|No such file|cannot open/i;

/** Why the base's run does not show that the candidate's failure is an old one. `undefined` if it does. */
export function doubtAbout(check: Check, candidate: Trial & Checkout, base: Trial): string | undefined {
  const { exitCode, reason, output } = base.execution;
  if (exitCode === 0) return "it passes on the base";
  if (!ran(base.execution)) return `the base could not run it (${reason})`;
  const words = [check.command, ...(check.args ?? [])].flatMap((text) => [...wordsOf(text)]);
  const lacking = words.find(
    (word) => isProjectPath(candidate.cwd, word) && !existsSync(join(base.cwd, word)),
  );
  if (lacking !== undefined) return `the base has no ${lacking}`;
  const [complaint] =
    NOT_LOADED.exec(output) ??
    (MISSING_FILE.test(candidate.execution.output) ? null : MISSING_FILE.exec(output)) ??
    [];
  if (complaint !== undefined) return `the base could not run it (${complaint})`;
  const wayBack = wayBackTo(candidate, base, words);
  if (wayBack !== undefined) return `the base reached the candidate (${wayBack})`;
  return ran(candidate.execution) ? undefined : "on the base it ran to its end";
}

/** A link, as `npm link` makes, or an editable install has the base run the candidate's code. */
function wayBackTo(candidate: Checkout, base: Trial, words: readonly string[]): string | undefined {
  const isCandidate = namesCheckout(candidate);
  const link = words.find((word) =>
    [join(base.cwd, word), word.includes(sep) ? undefined : findProgram(word, base.env)].some(
      (path) => path !== undefined && existsSync(path) && isCandidate(realpathSync(path)),
    ),
  );
  if (link !== undefined) return `${link} is a link into it`;
  return isCandidate(stripVTControlCharacters(base.execution.output)) ? "its output names it" : undefined;
}

function ran({ ending, exitCode, reason }: Execution): boolean {
  return ending === "killed" ? CRASH.test(reason) : exitCode !== null && !NOT_RUN.has(exitCode);
}

/** A bare word that matches a folder, as in `npm run build`, is rarely meant as one. */
function isProjectPath(cwd: string, word: string): boolean {
  const path = join(cwd, word);
  if (isAbsolute(word) || !existsSync(path)) return false;
  return word.includes(sep) || statSync(path).isFile();
}
