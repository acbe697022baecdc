import { ClaudeStream } from "./claude-code.ts";
import { CodexStream } from "./codex.ts";
import { LegacyCodexStream } from "./codex-legacy.ts";
import type { OnRun, PrintedStream } from "./run.ts";

/** A reader for each shape of stream. One input may hold several, end to end. */
export function printedStreams(onRun: OnRun): PrintedStream[] {
  return [new CodexStream(onRun), new ClaudeStream(onRun), new LegacyCodexStream(onRun)];
}
