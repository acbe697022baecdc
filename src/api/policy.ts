import { builtInAgents } from "../agents/registry.ts";
import { namingMistakes, type ToolOwner } from "../policy/file/known-tools.ts";
import type { PolicyFile } from "../policy/file/schema.ts";

export { type AllowList, allowedModels, allowedTools } from "../policy/allow-lists.ts";
export { PolicyFileError, parsePolicyFile, readPolicyFile } from "../policy/file/reader.ts";
export { compileRules } from "../policy/file/rules.ts";
export type { FileRule, PolicyFile } from "../policy/file/schema.ts";
export { createPolicy } from "../policy/policy.ts";
export type * from "../policy/types.ts";

/** One sentence for each name in `file` that fits no known tool of `agents`: ours by name, or your own. */
export function unmatchedNames(
  file: PolicyFile,
  agents: readonly (string | ToolOwner)[] = builtInAgents,
): string[] {
  const named = (name: string): ToolOwner => builtInAgents.find((agent) => agent.name === name) ?? { name };
  const wired = agents.map((agent) => (typeof agent === "string" ? named(agent) : agent));
  return namingMistakes(file, wired, builtInAgents);
}
