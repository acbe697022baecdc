import { z } from "zod";
import { claudeCodeFormat } from "../agents/claude-code/transcripts/format.ts";
import { codexFormat } from "../agents/codex/transcripts/format.ts";
import { piFormat } from "../agents/pi/transcripts/format.ts";
import { isObject } from "../core/json.ts";
import type { Row, TranscriptFormat } from "./format.ts";
import { HomeDirectory } from "./home-directory.ts";
import { AGENT_NAMES, type AgentHomes, type AgentName } from "./homes.ts";

export const FORMATS: Record<AgentName, TranscriptFormat> = {
  pi: { ...piFormat, isMovable: true },
  codex: codexFormat,
  "claude-code": claudeCodeFormat,
};

const directory = z.string().min(1);
export const HOMES_OPTION = z.partialRecord(z.enum(AGENT_NAMES), z.union([directory, z.array(directory)]));

const CODEX_ROW = /^(?:session_meta|turn_context|response_item|event_msg)$/;

/** Rows that only an agent's session files hold: no hook log, and nothing that the agent prints. */
const SHAPES: Record<AgentName, (row: Row) => boolean> = {
  pi: (row) => row.type === "message" && isObject(row.message) && "timestamp" in row,
  codex: (row) =>
    (CODEX_ROW.test(`${row.type}`) && isObject(row.payload)) ||
    // The rollouts of 2025 have no envelope.
    row.record_type === "state" ||
    (row.type === undefined && "id" in row && "timestamp" in row && "instructions" in row),
  "claude-code": (row) =>
    "parentUuid" in row ||
    "leafUuid" in row ||
    row.type === "file-history-snapshot" ||
    (typeof row.type === "string" && typeof row.sessionId === "string" && !("payload" in row)),
};

/** Whose session file begins with these rows, if anyone's. */
export function agentOfRows(rows: readonly Row[]): AgentName | undefined {
  const agent = AGENT_NAMES.find((name) => rows.some(SHAPES[name]));
  // `pi --mode json` prints a session's header too, but then events, which have no ids.
  const isPi = rows[0]?.type === "session" && rows.every((row) => "id" in row && "timestamp" in row);
  return agent ?? (isPi ? "pi" : undefined);
}

/** `isGuarded` is for whoever opens paths that hooks name. */
export function openHomes(homes: AgentHomes, isGuarded = false): Map<string, HomeDirectory> {
  return new Map(
    AGENT_NAMES.flatMap((agent) => {
      const paths = homes[agent];
      return paths === undefined
        ? []
        : [[agent, new HomeDirectory([paths].flat(), FORMATS[agent], isGuarded)] as const];
    }),
  );
}
