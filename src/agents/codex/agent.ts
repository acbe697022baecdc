import { codex as table } from "../../classification/codex/table.ts";
import type { Agent } from "../../core/agent/agent.ts";
import { policy } from "./policy.ts";
import { printed } from "./printed/index.ts";
import { traffic } from "./traffic.ts";
import { transcripts } from "./transcripts/index.ts";

export const codex: Agent = {
  ...table,
  home: { variable: "CODEX_HOME", path: [".codex"] },
  transcripts,
  printed,
  traffic,
  policy,
};
