import type { PrintedOutput } from "../../../core/agent/printed.ts";
import { ClaudeStream } from "./stream.ts";

export const printed: PrintedOutput = { streams: (onRun) => [new ClaudeStream(onRun)] };
