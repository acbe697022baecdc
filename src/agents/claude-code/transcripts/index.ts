import type { Transcripts } from "../../../core/agent/transcripts.ts";

export const transcripts: Transcripts = {};
