import type { PrintedOutput } from "../../../core/agent/printed.ts";
import { PiStream } from "./stream.ts";

export const printed: PrintedOutput = {
  hooks: () => new PiStream(),
  isSharedOpening: (record) => record.type === "session" && !("session_id" in record),
  sessionHeader: ({ type, id, cwd }) => (type === "session" ? { id, cwd } : undefined),
};
