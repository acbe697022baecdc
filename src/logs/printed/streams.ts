import { ClaudeStream } from "../../agents/claude-code/printed/stream.ts";
import { LegacyCodexStream } from "../../agents/codex/printed/legacy.ts";
import { CodexStream } from "../../agents/codex/printed/stream.ts";
import type { OnRun, PrintedStream } from "./run.ts";

/** A reader for each shape of stream. One input may hold several, end to end. */
export function printedStreams(onRun: OnRun): PrintedStream[] {
  return [new CodexStream(onRun), new ClaudeStream(onRun), new LegacyCodexStream(onRun)];
}
