import { pi as table } from "../../classification/pi/table.ts";
import type { Agent } from "../../core/agent/agent.ts";
import { policy } from "./policy.ts";
import { printed } from "./printed/index.ts";
import { traffic } from "./traffic.ts";
import { transcripts } from "./transcripts/index.ts";

export const pi: Agent = {
  ...table,
  home: { variable: "PI_CODING_AGENT_DIR", path: [".pi", "agent"] },
  transcripts,
  printed,
  traffic,
  policy,
};
