import type { PrintedOutput } from "../../../core/agent/printed.ts";

export const printed: PrintedOutput = {};
