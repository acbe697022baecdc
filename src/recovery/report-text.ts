/** What `verify` found, for people and for programs. `masked` takes the secrets out of a text. */
import { stripVTControlCharacters } from "node:util";
import type { StepKind } from "../core/agent/recovery.ts";
import { counted } from "../exporters/figures.ts";
import { printable } from "../exporters/terminal-text.ts";
import type { SupervisionResult } from "./supervisor.ts";
import type { CheckResult, Verification } from "./verifier.ts";

export type Report = Verification | SupervisionResult;

type Mask = (text: string) => string;

const SHOWN_LINES = 20;

export function stepAsText(kind: StepKind | "verify", agent: string): string {
  return {
    plan: `Asking ${agent} for a plan`,
    verify: "Running the checks",
    repair: `Handing the failures to ${agent}`,
    reconcile: `Asking ${agent}, read-only, what the repair left behind`,
  }[kind];
}

export function reportAsJson(report: Report, masked: Mask): string {
  return `${JSON.stringify(report, (_key, value) => (typeof value === "string" ? masked(value) : value))}\n`;
}

/** With `quiet`, only what is not known to be good. */
export function reportAsText(report: Report, masked: Mask, quiet = false): string {
  const { checks, untested } = report;
  const lines = [
    ...checks
      .filter(({ result }) => !quiet || result !== "passed")
      .flatMap((check) => linesOf(check, masked)),
    ...untested.map((item) => row("untested", item)),
    ...("outcome" in report ? conclusionOf(report) : []),
  ];
  return lines.map((line) => `${printable(masked(line))}\n`).join("");
}

const row = (label: string, text: string): string => `${label.padEnd(12)} ${text}`;

function linesOf({ id, result, reason, output }: CheckResult, masked: Mask): string[] {
  if (result === "passed") return [row(result, id)];
  // Masked before it is split, since a secret may span lines.
  const shown = result === "failed" ? masked(stripVTControlCharacters(output)).trimEnd() : "";
  const tail = shown ? shown.split(/\r\n|[\r\n]/).slice(-SHOWN_LINES) : [];
  return [row(result, `${id}: ${reason}`), ...tail.map((line) => `  | ${line.replaceAll("\t", "  ")}`)];
}

function conclusionOf({ outcome, reason, repairs, blockers }: SupervisionResult): string[] {
  const done = `after ${counted(repairs, "repair")}`;
  const verdict = {
    passed: `Passed ${done}.`,
    exhausted: `Still failing ${done}, which is the bound. Raise --max-repairs, or start anew with --reset.`,
    blocked: `Stopped ${done}: the agent's work is not known to be over. When it is, run this again, with --reset if it still says so.`,
    cancelled: `Cancelled ${done}. Start anew with --reset.`,
    failed: `Stopped ${done}.`,
  }[outcome];
  const blocking = blockers.map((blocker) => row("blocker", `${blocker.what}: ${blocker.reason}`));
  return [...blocking, ...(reason === undefined ? [] : [reason.replace(/\s+/g, " ")]), verdict];
}
