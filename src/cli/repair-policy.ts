import { Installation } from "../agents/installation.ts";
import { readOnDemand } from "../agents/on-demand.ts";
import { pi } from "../agents/pi.ts";
import { compileRules } from "../policy/file/rules.ts";
import type { PolicyFile } from "../policy/file/schema.ts";
import { createPolicy } from "../policy/policy.ts";
import type { Guardrail, Policy } from "../policy/types.ts";
import { SUBMISSION_TOOLS } from "../recovery/prompts.ts";
import { agentHome } from "../transcripts/homes.ts";
import { EXIT, Failure } from "./exit.ts";
import { announcedPolicy, type PolicyFlags } from "./policy-flag.ts";

/** The steps' own gate, and then the user's rules. */
export async function repairPolicy(gate: Guardrail, flags: PolicyFlags): Promise<Policy> {
  const file = (await announcedPolicy(flags, [pi.name])) ?? installedPolicy();
  if (!file) return createPolicy({ guardrails: [gate] });
  const allowedTools = file.allowedTools && [...file.allowedTools, ...Object.values(SUBMISSION_TOOLS)];
  const rules = compileRules({ ...file, allowedTools });
  return createPolicy({ ...rules, guardrails: [gate, ...rules.guardrails] });
}

/** A supervised pi posts to our gateway instead of the installed one, which must not lift that one's rules. */
function installedPolicy(): PolicyFile | undefined {
  const { link } = new Installation(pi, agentHome(pi.name));
  if (!link?.gate) return undefined;
  const file = link.start && link.notes ? readOnDemand(link.notes)?.policy : undefined;
  if (file) return file;
  throw new Failure(
    "pi is installed under the policy of another gateway, which a repair would bypass; give the rules with --policy",
    EXIT.unusable,
  );
}
