import { stripVTControlCharacters } from "node:util";
import type { CheckResult, Verification } from "../recovery/verifier.ts";
import { masked, printable } from "./terminal.ts";

const SHOWN_LINES = 20;

export function reportAsJson(report: Verification): string {
  return `${JSON.stringify(report, (_key, value) => (typeof value === "string" ? masked(value) : value))}\n`;
}

/** With `quiet`, only what is not known to be good. */
export function reportAsText({ checks, untested }: Verification, quiet = false): string {
  const lines = [
    ...checks.filter(({ result }) => !quiet || result !== "passed").flatMap(linesOf),
    ...untested.map((item) => row("untested", item)),
  ];
  return lines.map((line) => `${printable(line)}\n`).join("");
}

const row = (label: string, text: string): string => `${label.padEnd(12)} ${text}`;

function linesOf({ id, result, reason, output }: CheckResult): string[] {
  if (result === "passed") return [row(result, id)];
  // Masked before it is split, since a secret may span lines.
  const shown = result === "failed" ? masked(stripVTControlCharacters(output)).trimEnd() : "";
  const tail = shown ? shown.split(/\r\n|[\r\n]/).slice(-SHOWN_LINES) : [];
  return [row(result, `${id}: ${reason}`), ...tail.map((line) => `  | ${line.replaceAll("\t", "  ")}`)];
}
