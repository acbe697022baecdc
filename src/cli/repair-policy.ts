import { pi } from "../agents/pi/wired.ts";
import { compileRules } from "../policy/file/rules.ts";
import { createPolicy } from "../policy/policy.ts";
import type { Guardrail, Policy } from "../policy/types.ts";
import { SUBMISSION_TOOLS } from "../recovery/prompts.ts";
import { installedPolicy } from "../wiring/gate.ts";
import { announcedPolicy, type PolicyFlags } from "./flags/policy.ts";

/** The steps' own gate, and then the user's rules. */
export async function repairPolicy(gate: Guardrail, flags: PolicyFlags): Promise<Policy> {
  const file = (await announcedPolicy(flags, [pi.name])) ?? installedPolicy(pi);
  if (!file) return createPolicy({ guardrails: [gate] });
  const allowedTools = file.allowedTools && [...file.allowedTools, ...Object.values(SUBMISSION_TOOLS)];
  const rules = compileRules({ ...file, allowedTools });
  return createPolicy({ ...rules, guardrails: [gate, ...rules.guardrails] });
}
