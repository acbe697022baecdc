import { closeSync, mkdirSync, openSync, statSync, writeFileSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { messageOf } from "../core/diagnostics.ts";
import { InputError } from "../core/input-error.ts";
import type { RunFigures } from "../reports/run-tally.ts";
import { runMarkdown } from "../reports/run-text.ts";

/** It may have further keys, which only the JSON form shows. */
export interface RunSummary {
  readonly ok: boolean;
  readonly error?: string;
}

/** Throws at once if the file cannot be written, and otherwise gives the function that writes it. */
export function summaryWriter(path: string): (summary: RunSummary, figures?: RunFigures) => void {
  const { GITHUB_STEP_SUMMARY } = process.env;
  const isShared = !!GITHUB_STEP_SUMMARY && resolve(GITHUB_STEP_SUMMARY) === resolve(path);
  const isMarkdown = isShared || /\.md$/i.test(path);

  function write(summary: RunSummary, figures?: RunFigures): void {
    const text = isMarkdown ? runMarkdown(summary.error, figures) : `${JSON.stringify(summary, null, 2)}\n`;
    // The agent may have cleaned the folder away.
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, text, { flag: isShared ? "a" : "w", mode: 0o600 });
  }

  try {
    closeSync(openSync(path, "a", 0o600));
    // If we are killed, an earlier run's verdict must not stand for this one.
    if (!isShared && statSync(path).isFile()) write({ ok: false, error: "the run did not finish" });
  } catch (error) {
    throw new InputError(`cannot write the summary to ${path}: ${messageOf(error)}`);
  }
  return write;
}
