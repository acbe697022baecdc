import { claudeCode as table } from "../../classification/claude-code/table.ts";
import type { Agent } from "../../core/agent/agent.ts";
import { policy } from "./policy.ts";
import { printed } from "./printed/index.ts";
import { traffic } from "./traffic.ts";
import { transcripts } from "./transcripts/index.ts";

export const claudeCode: Agent = {
  ...table,
  home: { variable: "CLAUDE_CONFIG_DIR", path: [".claude"] },
  transcripts,
  printed,
  traffic,
  policy,
};
