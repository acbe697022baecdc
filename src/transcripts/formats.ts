import { builtInAgents } from "../agents/registry.ts";
import type { Row, SessionLines } from "../core/agent/transcripts.ts";
import type { AgentName } from "./homes.ts";
import { agentOfRows as ofRows } from "./rows.ts";

export const FORMATS = Object.fromEntries(
  builtInAgents.map(({ name, transcripts }) => [name, transcripts]),
) as Record<AgentName, SessionLines>;
export const agentOfRows = (rows: readonly Row[]): AgentName | undefined =>
  ofRows(rows, builtInAgents)?.name as AgentName;
