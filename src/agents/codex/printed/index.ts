import type { PrintedOutput } from "../../../core/agent/printed.ts";
import { isObject } from "../../../core/json.ts";
import { LegacyCodexStream } from "./legacy.ts";
import { CodexStream } from "./stream.ts";

export const printed: PrintedOutput = {
  streams: (onRun) => [new CodexStream(onRun), new LegacyCodexStream(onRun)],
  sessionHeader(row) {
    // The rollouts of 2025 have no envelope.
    const header =
      row.type === undefined && "instructions" in row ? row : row.type === "session_meta" && row.payload;
    return isObject(header)
      ? { id: header.id, cwd: header.cwd, forkedFrom: header.forked_from_id }
      : undefined;
  },
};
